// Windows of time, in nanoseconds since the timeline's start.
import { formatTime } from "../format/numbers";

export interface Range {
  from: number;
  to: number;
}

export interface Span {
  start_ns: number;
  duration_ns: number;
}

const MIN_WINDOW_NS = 20;
const INSTANT_WINDOW_NS = 2000;
const TICK_SPACING = 110;

export const lengthOf = ({ from, to }: Range) => to - from;
export const rangeOf = (span: Span) => ({
  from: span.start_ns,
  to: span.start_ns + span.duration_ns,
});
export const between = (a: number, b: number) => ({ from: Math.min(a, b), to: Math.max(a, b) });
export const clamp = (n: number, least: number, most: number) => Math.max(least, Math.min(most, n));
export const xOf = (time: number, view: Range, width: number) =>
  ((time - view.from) / lengthOf(view)) * width;
export const timeAt = (x: number, view: Range, width: number) =>
  view.from + (x / width) * lengthOf(view);

/** The window moved, and resized if needed, to lie inside the whole. */
export function within(view: Range, whole: Range): Range {
  const length = Math.min(Math.max(lengthOf(view), MIN_WINDOW_NS), lengthOf(whole));
  const from = clamp(view.from, whole.from, whole.to - length);
  return { from, to: from + length };
}

/** A factor below 1 zooms in. What lies at `share` of the width stays there. */
export function zoomed(view: Range, factor: number, share: number): Range {
  const length = Math.max(lengthOf(view) * factor, MIN_WINDOW_NS);
  const from = view.from + share * (lengthOf(view) - length);
  return { from, to: from + length };
}

export const shifted = (view: Range, by: number) => ({ from: view.from + by, to: view.to + by });

export function padded(range: Range, share: number): Range {
  const margin = (lengthOf(range) || INSTANT_WINDOW_NS) * share;
  return { from: range.from - margin, to: range.to + margin };
}

/** A view in which the range is easy to see, with the present zoom if that will do. */
export function revealing(view: Range, range: Range): Range {
  const share = lengthOf(range) / lengthOf(view);
  if (share < 0.005 || share > 1) return padded(range, share > 1 ? 0.1 : 4);
  if (range.from >= view.from && range.to <= view.to) return view;
  return shifted(view, (range.from + range.to - view.from - view.to) / 2);
}

export function parseRange(from?: string, to?: string): Range | undefined {
  const range = { from: Number(from), to: Number(to) };
  return Number.isFinite(lengthOf(range)) && range.to > range.from ? range : undefined;
}

const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
] as const;

/** A time with enough digits to tell it from one that is `step` away. */
export function formatInstant(time: number, step = 1, scale = time): string {
  const [size, unit] = UNITS.find(([size]) => Math.abs(scale) >= size) ?? UNITS[3];
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(1, step)) - 1e-9));
  const [whole, fraction] = (time / size).toFixed(digits).split(".");
  const decimals = fraction ? `.${fraction.match(/.{1,3}/g)?.join("\u202f")}` : "";
  return time === 0 ? formatTime(0) : `${whole}${decimals} ${unit}`;
}

export function timeTicks(view: Range, width: number): { time: number; label: string }[] {
  const least = Math.max(1, (lengthOf(view) / width) * TICK_SPACING);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((n) => n * power >= least) ?? 10);
  const first = Math.ceil(view.from / step);
  return Array.from({ length: Math.floor(view.to / step) - first + 1 }, (_, index) => {
    const time = (first + index) * step;
    return { time, label: formatInstant(time, step, Math.max(view.to, -view.from)) };
  });
}
