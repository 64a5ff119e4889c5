import { shortenName, shortText } from "../format/names";
import { clamp, type Range, xOf } from "./range";
import type { Theme } from "./theme";

/** A canvas that is ready to show a window of time, in CSS pixels. */
export interface Surface {
  context: CanvasRenderingContext2D;
  width: number;
  height: number;
  view: Range;
  theme: Theme;
}

const TEXT_INSET = 4;
const MIN_CHARACTERS = 3;
const CACHED_LABELS = 20_000;
const labels = new Map<string, { text: string; width: number }>();

export function prepare(canvas: HTMLCanvasElement | null, of: Omit<Surface, "context">) {
  const context = canvas?.getContext("2d");
  if (!canvas || !context || of.width <= 0 || of.height <= 0) return undefined;
  const [width, height] = [of.width, of.height].map((n) => Math.round(n * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, of.width, of.height);
  Object.assign(context, { font: of.theme.font, textBaseline: "middle", globalAlpha: 1 });
  return { ...of, context };
}

/** The left edge and the width of a range, cut just outside the canvas. */
export function extent({ view, width }: Surface, from: number, to: number): [number, number] {
  const left = clamp(xOf(from, view, width), -4, width + 4);
  return [left, clamp(xOf(to, view, width), -4, width + 4) - left];
}

export function fill(surface: Surface, token: string, ...box: [number, number, number, number]) {
  surface.context.fillStyle = surface.theme.color(token);
  surface.context.fillRect(...box);
}

/** A name in the middle of a box, shortened to fit, in the present fill. */
export function drawName({ context }: Surface, name: string, x: number, width: number, y: number) {
  let label = labels.get(name);
  if (!label) {
    if (labels.size > CACHED_LABELS) labels.clear();
    // Drop a Python frame's folders, which say the least.
    const text = shortText(shortenName(name.replace(/^\S*\/(?=[^/]+\(\d+\): )/, "")));
    label = { text, width: context.measureText(text).width };
    labels.set(name, label);
  }
  const room = width - 2 * TEXT_INSET;
  if (label.width <= room) {
    context.fillText(label.text, x + (width - label.width) / 2, y);
    return;
  }
  const letters = Math.floor((room / label.width) * label.text.length) - 1;
  if (letters < MIN_CHARACTERS) return;
  context.fillText(`${label.text.slice(0, letters)}…`, x + TEXT_INSET, y, room);
}
