import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { TraceCollective, TraceSelection, TraceSpan } from "../api/types";
import { announce } from "../components/Copy";
import { Explained, hideTooltip, showTooltip } from "../components/Tooltip";
import { shortenName, shortText } from "../format/names";
import { formatBytes, formatCount, formatPercent, formatTime } from "../format/numbers";
import { prepare } from "./canvas";
import { drawOutline, drawRange, drawSelection } from "./drawSelection";
import { drawTracks } from "./drawTracks";
import { drag, onWheel, panning, pointOf, useClicks, useMoveKeys } from "./gestures";
import { type Hit, mergedEventAt, wideEventAt } from "./hits";
import { callAt, drawJoins, type JoinedCall, type Joins, lateness, spanOf } from "./joins";
import type { Highlight, WindowLoader } from "./loader";
import { anchorAt } from "./Ruler";
import {
  between,
  clamp,
  formatInstant,
  lengthOf,
  padded,
  type Range,
  shifted,
  timeAt,
} from "./range";
import { heightOf, lanesBetween, type Row, rowsBetween, rowsOf } from "./rows";
import { onAxis, type Source, surfaceOf } from "./sources";
import type { Theme } from "./theme";
import type { Viewport } from "./viewport";

export interface Selection {
  source: Source;
  details: TraceSelection;
  span: TraceSpan;
  /** Set if the event is a call of it. */
  collective?: TraceCollective;
}

/** On the axis, and over the tracks of this source. */
export type SourceRange = Range & { source: Source };

/** Its times are its profile's. */
type SourceHit = Hit & { source: Source; collective?: TraceCollective };

interface Props {
  viewport: Viewport;
  loader: WindowLoader;
  joins?: Joins;
  theme: Theme;
  rows: readonly Row[];
  width: number;
  height: number;
  scroll: number;
  highlight?: Highlight;
  selection?: Selection;
  range?: SourceRange;
  onScroll: (scroll: number) => void;
  onSelect: (source?: Source, event?: number) => void;
  /** While a range is dragged out, and with `done` once it is let go. */
  onRange: (range: SourceRange, done: boolean) => void;
}

/** Lanes this far out of sight are loaded too, for scrolling. */
const LOOK_AHEAD = 120;
const REST_MS = 60;

const hitOf = ({ call, collective }: JoinedCall, source: Source): SourceHit => ({
  ...call,
  start_ns: call.start_ns - source.shift,
  name: collective.name,
  source,
  collective,
});

function Hovered({ hit, joins }: { hit: SourceHit; joins?: Joins }) {
  const { source, collective } = hit;
  const among = hit.among && hit.among > 1 && `, the longest of ${formatCount(hit.among)} here`;
  const rank = source.rank ? `${source.rank.label}: ` : "";
  const when = `${formatTime(hit.duration_ns)} at ${formatInstant(onAxis(source, hit).from)}`;
  const late = collective && joins ? `. ${lateness(collective, joins)}` : "";
  const help = `${rank}${when}${among || ""}${late}`;
  return <Explained title={shortText(shortenName(hit.name))} help={help} />;
}

export function TrackCanvas(props: Props) {
  const {
    viewport,
    loader,
    joins,
    selection,
    range,
    theme,
    rows,
    width,
    height,
    scroll,
    highlight,
  } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const pointer = useRef<number | null>(null);
  const moves = useRef(0);
  const [hovered, setHovered] = useState<SourceHit>();
  const view = viewport.shown.value;
  const { busy, error } = loader.state.value;
  const onClick = useClicks();
  useMoveKeys(viewport, pointer);

  const want = () => {
    const [top, bottom] = [scroll - LOOK_AHEAD, scroll + height + LOOK_AHEAD];
    const near = rowsBetween(rows, top, bottom);
    const wanted = [...new Set(near.map(({ source }) => source))].map((source) => {
      const own = rowsOf(near, source);
      const lanes = lanesBetween(own, top, bottom).map(({ lane }) => lane);
      const counters = own.flatMap((row) => row.counter?.number ?? []);
      return { source, view: shifted(view, -source.shift), width, lanes, counters, highlight };
    });
    loader.want(wanted);
  };
  useLayoutEffect(want, [loader, view, rows, width, height, scroll, highlight]);

  useLayoutEffect(() => {
    const surface = prepare(canvas.current, { width, height, view, theme });
    if (!surface) return;
    surface.context.translate(0, -scroll);
    drawTracks(surface, rows, scroll, loader);
    const marked = [selection, hovered].flatMap((each) => each?.collective ?? []);
    if (joins) drawJoins(surface, rows, scroll, joins, marked);
    const of = (source: Source) => [surfaceOf(surface, source), rowsOf(rows, source)] as const;
    if (hovered) drawOutline(...of(hovered.source), hovered, 1);
    if (selection) drawSelection(...of(selection.source), selection.details);
    if (range?.source.rank) {
      const own = rowsOf(rows, range.source);
      const top = own[0]?.top ?? 0;
      drawRange({ ...surface, height: heightOf(own) - top }, range, top);
    } else if (range) drawRange(surface, range, scroll);
  });

  const ownsTooltip = useRef(false);
  const leave = () => {
    moves.current++;
    setHovered(undefined);
    // The view may glide while the pointer is elsewhere, on something with a tooltip of its own.
    if (ownsTooltip.current) hideTooltip();
    ownsTooltip.current = false;
  };
  useEffect(() => leave, [view, scroll]);

  const locate = (event: MouseEvent) => {
    const { x, y } = pointOf(event);
    const [top, bottom] = [scroll + y, scroll + y + 0.01];
    const [row] = rowsBetween(rows, top, bottom);
    const source = (row ?? rows.at(-1))?.source as Source;
    const loaded = loader.of(source);
    const lane = loaded.lanes.get(lanesBetween(rows, top, bottom)[0]?.lane ?? -1);
    const time = timeAt(x, view, width);
    const own = time - source.shift;
    const withSource = (hit?: Hit): SourceHit | undefined => hit && { ...hit, source };
    const joined =
      joins && row?.rank && callAt(joins, row.rank.index, time, lengthOf(view) / width);
    const wide = joined ? hitOf(joined, source) : withSource(lane && wideEventAt(lane, own));
    const find = async () =>
      wide ?? withSource(lane && (await mergedEventAt(source.profile, lane, own)));
    const samples = row?.counter && loaded.counters.get(row.counter.number);
    return { x, y, time, own, source, lane, wide, find, counter: row?.counter, samples };
  };

  const onPointerMove = (event: PointerEvent) => {
    const { x, time, own, lane, wide, find, counter, samples } = locate(event);
    pointer.current = clamp(x / width, 0, 1);
    if (event.buttons) return;
    const move = ++moves.current;
    ownsTooltip.current = true;
    const show = (hit?: SourceHit) => {
      if (move !== moves.current) return;
      setHovered((old) => (old?.event === hit?.event && old?.source === hit?.source ? old : hit));
      showTooltip(hit && <Hovered hit={hit} joins={joins} />, anchorAt(event));
    };
    show(wide);
    if (lane && !wide) {
      setTimeout(() => move === moves.current && find().then(show, () => undefined), REST_MS);
    }
    if (!counter || !samples) return;
    const value = samples.values[Math.floor((own - samples.grid.start_ns) / samples.grid.pixel_ns)];
    const title = (counter.kind === "share" ? formatPercent : formatBytes)(value);
    const help = `${counter.label} at ${formatInstant(time, samples.grid.pixel_ns)}`;
    showTooltip(<Explained title={title} help={help} />, anchorAt(event));
  };

  const onPointerDown = (event: PointerEvent) => {
    const { y: grabbed, time, source, find } = locate(event);
    const withHit = (act: (hit?: SourceHit) => void) => () =>
      void find().then(act, (failure: Error) => announce(failure.message));
    const choose = withHit((hit) => props.onSelect(hit?.source, hit?.event));
    const zoom = withHit((hit) => {
      const span = hit?.collective ? spanOf(hit.collective) : hit && onAxis(source, hit);
      if (span) viewport.glide(padded(span, 0.25));
    });
    const click = () => event.button === 0 && onClick(choose, zoom);
    if (event.shiftKey || event.button === 1 || event.pointerType === "touch") {
      event.preventDefault();
      const pan = panning(event, viewport);
      const move = (x: number, y: number) => {
        pan(x);
        props.onScroll(scroll + grabbed - y);
      };
      drag(event, { move, click });
    } else if (event.button === 0) {
      const upTo = (x: number) => ({
        ...between(time, timeAt(clamp(x, 0, width), view, width)),
        source,
      });
      const move = (x: number) => props.onRange(upTo(x), false);
      drag(event, { move, end: (x) => props.onRange(upTo(x), true), click });
    }
  };

  return (
    <div class="trace-canvas" style={{ width: `${width}px`, height: `${height}px` }}>
      <canvas
        ref={canvas}
        role="img"
        aria-label="Events"
        aria-busy={busy}
        style={{ cursor: hovered ? "pointer" : "default" }}
        onWheel={(event) => onWheel(event, viewport, true)}
        onPointerDown={onPointerDown}
        onPointerMove={onPointerMove}
        onPointerLeave={() => {
          pointer.current = null;
          leave();
        }}
      />
      {error && (
        <p class="trace-error" role="alert">
          {error}{" "}
          <button type="button" class="text-button" onClick={want}>
            Try again
          </button>
        </p>
      )}
    </div>
  );
}
