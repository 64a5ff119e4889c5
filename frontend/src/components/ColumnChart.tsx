import { useMemo, useState } from "preact/hooks";
import { cssColor } from "../format/categories";
import { clip } from "../format/names";
import { formatCount, QUANTITIES, type Quantity, ticks } from "../format/numbers";
import { PartList, sumOf } from "./Bars";
import { type ChartColumn, downsample } from "./chartColumns";
import { hideTooltip, showTooltip } from "./Tooltip";
import { useSize } from "./useSize";
import "./bars.css";

interface Props {
  label: string;
  /** What one column is, such as "step". */
  noun: string;
  columns: readonly ChartColumn[];
  kind?: Quantity;
  selected?: number;
  onSelect?: (index: number) => void;
  /** Slants the labels, for words rather than numbers. */
  slanted?: boolean;
}

const LEFT = 52;
const TOP = 8;
const PLOT_HEIGHT = 200;
const MIN_SLOT_PIXELS = 3;
const WIDEST_BAR = 56;
const SLANTED_LABEL_LENGTH = 18;

/** Stacked columns that stay readable from one to many thousands. Arrow keys walk through them. */
export function ColumnChart(props: Props) {
  const { label, noun, columns, kind = "time", selected, onSelect, slanted } = props;
  const [box, { width }] = useSize<HTMLDivElement>();
  const [active, setActive] = useState<number>();
  const { short } = QUANTITIES[kind];

  const plotWidth = Math.max(MIN_SLOT_PIXELS, width - LEFT);
  const totals = useMemo(() => columns.map(({ parts }) => sumOf(parts)), [columns]);
  const { size, tallest } = useMemo(
    () => downsample(totals, plotWidth / MIN_SLOT_PIXELS),
    [totals, plotWidth],
  );
  const levels = ticks(Math.max(0, ...tallest.map((index) => totals[index] ?? 0)));
  const scale = PLOT_HEIGHT / (levels.at(-1) ?? 1);
  const slot = plotWidth / Math.max(1, tallest.length);
  const barWidth = slot < 6 ? slot : Math.min(WIDEST_BAR, slot * 0.72);
  const middle = (place: number) => LEFT + (place + 0.5) * slot;
  const bottom = TOP + PLOT_HEIGHT;
  const labelEvery = Math.ceil((slanted ? 15 : 48) / slot);

  const bars = useMemo(
    () =>
      tallest.map((index, place) => {
        let top = bottom;
        const column = columns[index];
        return (
          <g key={index} class="chart-column" opacity={column?.faint ? 0.4 : 1}>
            {column?.parts.map(({ label, value, color }) => {
              top -= value * scale;
              const rect = { x: middle(place) - barWidth / 2, y: top, height: value * scale };
              return (
                value > 0 && <rect key={label} {...rect} width={barWidth} fill={cssColor(color)} />
              );
            })}
          </g>
        );
      }),
    [columns, tallest, scale, slot, barWidth],
  );

  const visit = (index: number | undefined) => {
    setActive(index);
    const column = columns[index ?? -1];
    const frame = box.current?.getBoundingClientRect();
    if (index === undefined || !column || !frame) return hideTooltip();
    const x = frame.left + middle(Math.floor(index / size));
    const content = (
      <>
        <strong>{column.title}</strong> <span class="muted">{short(totals[index])}</span>
        <PartList parts={column.parts.filter((part) => part.value > 0)} kind={kind} />
      </>
    );
    return showTooltip(content, { left: x, right: x, top: frame.top, bottom: frame.top + bottom });
  };
  const under = (event: MouseEvent) => {
    const x = event.clientX - (box.current?.getBoundingClientRect().left ?? 0);
    return tallest[Math.floor((x - LEFT) / slot)];
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const from = active ?? selected ?? -1;
    const last = columns.length - 1;
    const next = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (next !== undefined) visit(Math.max(0, Math.min(last, next)));
    else if (event.key === "Enter" && active !== undefined) onSelect?.(active);
    else return;
    event.preventDefault();
  };
  const band = (index: number | undefined, name: string) =>
    index !== undefined && (
      <rect
        class={name}
        x={LEFT + Math.floor(index / size) * slot}
        width={slot}
        y={0}
        height={bottom}
      />
    );

  return (
    <div
      ref={box}
      class="column-chart"
      role="application"
      aria-label={`${label}. Arrow keys choose a ${noun}.`}
      tabIndex={0}
      onPointerMove={(event) => under(event) !== active && visit(under(event))}
      onPointerLeave={() => visit(undefined)}
      onBlur={() => visit(undefined)}
      onClick={(event) => under(event) !== undefined && onSelect?.(under(event) as number)}
      onKeyDown={onKeyDown}
    >
      <svg width="100%" height={bottom + (slanted ? 84 : 22)} aria-hidden="true">
        {band(active, "chart-active")}
        {band(selected, "chart-selected")}
        {levels.map((level) => (
          <g key={level} transform={`translate(0 ${Math.round(bottom - level * scale) + 0.5})`}>
            <line x1={LEFT} x2={width} />
            <text x={LEFT - 8} dy="0.32em" text-anchor="end">
              {short(level).replace(/\.0+(?= )|(?<=\.\d)0(?= )/, "")}
            </text>
          </g>
        ))}
        {width > 0 && bars}
        {tallest.map((index, place) => {
          // A slanted label names the bar above it. A number names the first column of its group.
          const text = columns[slanted ? index : place * size]?.label ?? "";
          const at = `translate(${middle(place)} ${bottom + (slanted ? 11 : 16)})`;
          if (place % labelEvery || (!slanted && middle(place) > width - 14)) return null;
          return slanted ? (
            <text key={index} transform={`${at} rotate(-45)`} text-anchor="end">
              {clip(text, SLANTED_LABEL_LENGTH)}
            </text>
          ) : (
            <text key={index} transform={at} text-anchor="middle">
              {text}
            </text>
          );
        })}
      </svg>
      {size > 1 && width > 0 && (
        <p class="muted">
          Each bar is the longest of {formatCount(size)} neighbouring {noun}s.
        </p>
      )}
    </div>
  );
}
