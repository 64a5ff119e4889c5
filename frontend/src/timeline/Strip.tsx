import { useLayoutEffect, useRef } from "preact/hooks";
import type { TraceOutline } from "../api/types";
import { extent, fill, prepare, type Surface } from "./canvas";
import { drag, onWheel, pointOf } from "./gestures";
import { between, lengthOf, type Range, shifted, timeAt, xOf } from "./range";
import type { Theme } from "./theme";
import type { Viewport } from "./viewport";

interface Props {
  outline: TraceOutline;
  viewport: Viewport;
  theme: Theme;
  width: number;
  /** Where the search matches. */
  matches?: readonly number[];
}

const HEIGHT = 36;
const HANDLE_PIXELS = 5;

function drawBars(
  surface: Surface,
  over: Range,
  token: string,
  values: number[],
  [top, height]: [number, number],
) {
  const [left, width] = extent(surface, over.from, over.to);
  const each = width / values.length;
  surface.context.fillStyle = surface.theme.color(token);
  surface.context.beginPath();
  values.forEach((value, index) => {
    const bar = value && Math.max(1, value * (height - 2));
    surface.context.rect(left + index * each, top + height - bar, each, bar);
  });
  surface.context.fill();
}

/** The whole timeline at a glance, with the window on it. */
export function Strip({ outline, viewport, theme, width, matches }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { whole } = viewport;
  const view = viewport.shown.value;
  const [left, right] = [xOf(view.from, whole, width), xOf(view.to, whole, width)];

  useLayoutEffect(() => {
    const surface = prepare(canvas.current, { width, height: HEIGHT, view: whole, theme });
    if (!surface) return;
    const { host_activity: host, device_activity: device, steps } = outline;
    if (steps.length < width / 8) {
      for (const step of steps) {
        fill(surface, "line", extent(surface, step.start_ns, step.end_ns)[0], 0, 1, HEIGHT);
      }
    }
    const busiest = Math.max(1, ...host);
    const shares = host.map((calls) => Math.sqrt(calls / busiest));
    const each = device.length ? HEIGHT / 2 : HEIGHT;
    const own = { from: 0, to: outline.end_ns };
    drawBars(surface, own, "device", device, [0, each]);
    drawBars(surface, own, "host", shares, [HEIGHT - each, each]);
    drawBars(surface, whole, "accent", matches?.map(Math.sign) ?? [], [-2, 8]);
  }, [outline, whole, theme, width, matches]);

  const partAt = (x: number) => {
    const isWide = right - left > 3 * HANDLE_PIXELS;
    if (isWide && Math.abs(x - left) <= HANDLE_PIXELS) return "start";
    if (isWide && Math.abs(x - right) <= HANDLE_PIXELS) return "end";
    const canMove = lengthOf(view) < lengthOf(whole);
    return canMove && x >= left - HANDLE_PIXELS && x <= right + HANDLE_PIXELS ? "body" : "outside";
  };

  const onPointerDown = (event: PointerEvent) => {
    const { x: grabbed } = pointOf(event);
    const time = (x: number) => timeAt(Math.max(0, Math.min(width, x)), whole, width);
    const part = partAt(grabbed);
    const anchor = { start: view.to, end: view.from, outside: time(grabbed), body: 0 }[part];
    drag(event, {
      move: (x) =>
        viewport.jump(
          part === "body" ? shifted(view, time(x) - time(grabbed)) : between(anchor, time(x)),
        ),
      click: () => viewport.glide(shifted(view, time(grabbed) - (view.from + view.to) / 2)),
    });
  };

  const cursors = { start: "ew-resize", end: "ew-resize", body: "grab", outside: "crosshair" };
  return (
    <div
      class="trace-strip"
      role="img"
      aria-label="The whole timeline"
      style={{ width: `${width}px`, height: `${HEIGHT}px` }}
      onPointerDown={onPointerDown}
      onPointerMove={(event) => {
        if (!event.buttons) event.currentTarget.style.cursor = cursors[partAt(pointOf(event).x)];
      }}
      onWheel={(event) => onWheel(event, viewport, false, 0.5)}
    >
      <canvas ref={canvas} />
      <div class="trace-window" style={{ left: `${left}px`, width: `${right - left}px` }} />
    </div>
  );
}
