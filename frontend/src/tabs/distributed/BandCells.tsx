import { useState } from "preact/hooks";
import type { HeatMap, RankRow } from "../../api/types";
import { linkProps } from "../../components/TabLink";
import { Explained, hideTooltip, showTooltip } from "../../components/Tooltip";
import { type Color, cssColor } from "../../format/categories";
import { formatTime } from "../../format/numbers";
import type { Band } from "./bands";
import { rankLabel } from "./rankRows";

const ARROWS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export const shade = (color: Color, share: number) =>
  `color-mix(in oklab, ${cssColor(color)} ${Math.round(6 + 94 * share)}%, var(--surface))`;

/** A row is one gradient with hard stops, rather than an element for each of its cells. */
function gradient({ cells }: Band, color: Color, largest: number): string {
  const edge = (column: number) => `${(100 * column) / cells.length}%`;
  const stops = cells.map((cell, column) => {
    const fill = cell ? shade(color, cell.value / largest) : "transparent";
    return `${fill} ${edge(column)} ${edge(column + 1)}`;
  });
  return `linear-gradient(to right, ${stops.join(", ")})`;
}

interface Props {
  band: Band;
  map: HeatMap;
  rows: RankRow[];
  medians: number[];
  color: Color;
  largest: number;
}

/** One link for a row of cells. It leads to the cell under the pointer, or chosen by arrow keys. */
export function BandCells({ band, map, rows, medians, color, largest }: Props) {
  const [chosen, choose] = useState(0);
  const count = band.cells.length;
  const column = Math.min(chosen, count - 1);
  const indexAt = (at: number) => band.cells[at]?.row ?? band.first;

  const moveTo = (element: Element, wanted: number) => {
    const at = Math.max(0, Math.min(wanted, count - 1));
    const { left, width, top, bottom } = element.getBoundingClientRect();
    const [cell, row] = [band.cells[at], rows[indexAt(at)]];
    const content = (
      <Explained
        title={cell && row ? `${rankLabel(row)}: ${formatTime(cell.value)}` : "Not measured"}
        help={`${map.columns[at]}. ${cell ? `The median is ${formatTime(medians[at])}.` : ""}`}
      />
    );
    const middle = left + (width * (at + 0.5)) / count;
    choose(at);
    showTooltip(content, { left: middle, right: middle, top, bottom });
  };
  const point = (event: PointerEvent) => {
    const element = event.currentTarget as Element;
    const { left, width } = element.getBoundingClientRect();
    moveTo(element, Math.floor(((event.clientX - left) / width) * count));
  };
  const press = (event: KeyboardEvent) => {
    const move = ARROWS[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    moveTo(event.currentTarget as Element, column + move);
  };

  const index = indexAt(column);
  const row = rows[index];
  const start = map.start_ns[index]?.[column] ?? null;
  const end = (start ?? 0) + (map.span_ns[index]?.[column] ?? 0);
  const state = start === null ? {} : { from: String(start), to: String(end) };
  const link = linkProps({ tab: "trace", profile: row?.link, state });
  const style = { "--cells": gradient(band, color, largest), "--at": column, "--of": count };
  return (
    <a
      class="distributed-cells"
      style={style}
      href={link.href}
      onClick={link.onClick}
      onPointerMove={point}
      onPointerDown={point}
      onPointerLeave={hideTooltip}
      onFocus={(event) => moveTo(event.currentTarget, column)}
      onBlur={hideTooltip}
      onKeyDown={press}
    >
      {row && `${map.columns[column]} of ${rankLabel(row)} in Trace`}
    </a>
  );
}
