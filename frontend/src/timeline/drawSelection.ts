import type { TraceArrow, TraceSelection } from "../api/types";
import { extent, fill, type Surface } from "./canvas";
import { clamp, type Range, rangeOf, type Span, xOf } from "./range";
import { LANE_HEIGHT, placeOf, type Row } from "./rows";

/** An offscreen end is drawn this far outside, so that the arrow still points to its lane. */
const OFFSCREEN_MARGIN = 120;
const HEAD = 7;

export function drawOutline(
  surface: Surface,
  rows: readonly Row[],
  span: Span & { lane: number },
  lineWidth: number,
): void {
  const place = placeOf(rows, span.lane);
  if (!place || place.foldedIn) return;
  const { from, to } = rangeOf(span);
  const [x, width] = extent(surface, from, to);
  Object.assign(surface.context, { lineWidth, strokeStyle: surface.theme.color("text") });
  surface.context.strokeRect(x, place.top, Math.max(width, 1), LANE_HEIGHT - 1);
}

function drawArrow(surface: Surface, rows: readonly Row[], { source, target, kind }: TraceArrow) {
  const { context, theme, view, width } = surface;
  const [from, to] = [source, target].map(({ lane }) => placeOf(rows, lane));
  if (!from || !to || (from.foldedIn && from.foldedIn === to.foldedIn)) return;
  const x = (time: number) =>
    clamp(xOf(time, view, width), -OFFSCREEN_MARGIN, width + OFFSCREEN_MARGIN);
  const tip = x(target.start_ns);
  // The arrow starts at the source's end, or just before the target if that begins earlier.
  const tail = Math.max(x(source.start_ns), Math.min(x(rangeOf(source).to), tip - 3 * HEAD));
  const y1 = from.top + (kind === "call" ? LANE_HEIGHT - 2 : LANE_HEIGHT / 2);
  const y2 = to.top + LANE_HEIGHT / 2;
  const bend = clamp((tip - tail) / 2, 2 * HEAD, 160);
  const color = theme.color(kind === "backward" ? "accent" : "text");
  Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: 1.25 });
  context.beginPath();
  context.moveTo(tail, y1);
  context.bezierCurveTo(tail + bend, y1, tip - HEAD - bend, y2, tip - HEAD, y2);
  context.stroke();
  context.beginPath();
  context.arc(tail, y1, 2, 0, 2 * Math.PI);
  context.moveTo(tip, y2);
  context.lineTo(tip - HEAD, y2 - HEAD / 2);
  context.lineTo(tip - HEAD, y2 + HEAD / 2);
  context.fill();
}

export function drawSelection(surface: Surface, rows: readonly Row[], selection: TraceSelection) {
  const { context } = surface;
  context.globalAlpha = selection.arrows.length > 12 ? 0.45 : 0.9;
  for (const arrow of selection.arrows) {
    drawOutline(surface, rows, arrow.source, 1);
    drawOutline(surface, rows, arrow.target, 1);
    drawArrow(surface, rows, arrow);
  }
  context.globalAlpha = 1;
  if (selection.span) drawOutline(surface, rows, selection.span, 2);
}

export function drawRange(surface: Surface, range: Range, top: number): void {
  const [x, width] = extent(surface, range.from, range.to);
  surface.context.globalAlpha = 0.13;
  fill(surface, "link", x, top, width, surface.height);
  surface.context.globalAlpha = 1;
  for (const edge of [x, x + width]) fill(surface, "link", edge - 0.5, top, 1, surface.height);
}
