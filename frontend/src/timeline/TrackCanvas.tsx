import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { TraceSelection } from "../api/types";
import { announce } from "../components/Copy";
import { Explained, hideTooltip, showTooltip } from "../components/Tooltip";
import { shortenName, shortText } from "../format/names";
import { formatBytes, formatCount, formatPercent, formatTime } from "../format/numbers";
import { prepare } from "./canvas";
import { drawOutline, drawRange, drawSelection } from "./drawSelection";
import { drawTracks } from "./drawTracks";
import { drag, onWheel, panning, pointOf, useClicks, useMoveKeys } from "./gestures";
import { type Hit, mergedEventAt, wideEventAt } from "./hits";
import type { Highlight, WindowLoader } from "./loader";
import { anchorAt } from "./Ruler";
import { between, clamp, formatInstant, padded, type Range, rangeOf, timeAt } from "./range";
import { lanesBetween, type Row, rowsBetween } from "./rows";
import type { Theme } from "./theme";
import type { Viewport } from "./viewport";

interface Props {
  profile: string;
  viewport: Viewport;
  loader: WindowLoader;
  theme: Theme;
  rows: readonly Row[];
  width: number;
  height: number;
  scroll: number;
  highlight?: Highlight;
  selection?: TraceSelection;
  range?: Range;
  onScroll: (scroll: number) => void;
  onSelect: (event: number | null) => void;
  /** While a range is dragged out, and with `done` once it is let go. */
  onRange: (range: Range, done: boolean) => void;
}

/** Lanes this far out of sight are loaded too, for scrolling. */
const LOOK_AHEAD = 120;
const REST_MS = 60;

function Hovered({ hit }: { hit: Hit }) {
  const among = hit.among && hit.among > 1 && `, the longest of ${formatCount(hit.among)} here`;
  const help = `${formatTime(hit.duration_ns)} at ${formatInstant(hit.start_ns)}${among || ""}`;
  return <Explained title={shortText(shortenName(hit.name))} help={help} />;
}

export function TrackCanvas(props: Props) {
  const { profile, viewport, loader, theme, rows, width, height, scroll, highlight } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const pointer = useRef<number | null>(null);
  const moves = useRef(0);
  const [hovered, setHovered] = useState<Hit>();
  const view = viewport.shown.value;
  const { busy, error } = loader.state.value;
  const onClick = useClicks();
  useMoveKeys(viewport, pointer);

  const want = () => {
    const [top, bottom] = [scroll - LOOK_AHEAD, scroll + height + LOOK_AHEAD];
    const lanes = lanesBetween(rows, top, bottom).map(({ lane }) => lane);
    const counters = rowsBetween(rows, top, bottom).flatMap((row) => row.counter?.number ?? []);
    loader.want({ view, width, lanes, counters, highlight });
  };
  useLayoutEffect(want, [loader, view, rows, width, height, scroll, highlight]);

  useLayoutEffect(() => {
    const surface = prepare(canvas.current, { width, height, view, theme });
    if (!surface) return;
    surface.context.translate(0, -scroll);
    drawTracks(surface, rows, scroll, loader);
    if (hovered) drawOutline(surface, rows, hovered, 1);
    if (props.selection) drawSelection(surface, rows, props.selection);
    if (props.range) drawRange(surface, props.range, scroll);
  });

  const leave = () => {
    moves.current++;
    setHovered(undefined);
    hideTooltip();
  };
  useEffect(() => leave, [view, scroll]);

  const locate = (event: MouseEvent) => {
    const { x, y } = pointOf(event);
    const [top, bottom] = [scroll + y, scroll + y + 0.01];
    const lane = loader.lanes.get(lanesBetween(rows, top, bottom)[0]?.lane ?? -1);
    const time = timeAt(x, view, width);
    const find = async () =>
      lane && (wideEventAt(lane, time) ?? (await mergedEventAt(profile, lane, time)));
    return { x, y, time, lane, find, counter: rowsBetween(rows, top, bottom)[0]?.counter };
  };

  const onPointerMove = (event: PointerEvent) => {
    const { x, time, lane, find, counter } = locate(event);
    pointer.current = clamp(x / width, 0, 1);
    if (event.buttons) return;
    const move = ++moves.current;
    const show = (hit?: Hit) => {
      if (move !== moves.current) return;
      setHovered((old) => (old?.event === hit?.event ? old : hit));
      showTooltip(hit && <Hovered hit={hit} />, anchorAt(event));
    };
    const wide = lane && wideEventAt(lane, time);
    show(wide);
    if (lane && !wide) {
      setTimeout(() => move === moves.current && find().then(show, () => undefined), REST_MS);
    }
    const samples = counter && loader.counters.get(counter.number);
    if (!counter || !samples) return;
    const value =
      samples.values[Math.floor((time - samples.grid.start_ns) / samples.grid.pixel_ns)];
    const title = (counter.kind === "share" ? formatPercent : formatBytes)(value);
    const help = `${counter.label} at ${formatInstant(time, samples.grid.pixel_ns)}`;
    showTooltip(<Explained title={title} help={help} />, anchorAt(event));
  };

  const onPointerDown = (event: PointerEvent) => {
    const { y: grabbed, time, find } = locate(event);
    const withHit = (act: (hit?: Hit) => void) => () =>
      void find().then(act, (failure: Error) => announce(failure.message));
    const choose = withHit((hit) => props.onSelect(hit?.event ?? null));
    const zoom = withHit((hit) => hit && viewport.glide(padded(rangeOf(hit), 0.25)));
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
      const upTo = (x: number) => between(time, timeAt(clamp(x, 0, width), view, width));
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
