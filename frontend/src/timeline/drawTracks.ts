import type { TraceCounter } from "../api/types";
import { formatBytes } from "../format/numbers";
import { drawName, extent, fill, type Surface } from "./canvas";
import type { Grid, LoadedCounter, LoadedLane, WindowLoader } from "./loader";
import { timeTicks, xOf } from "./range";
import { LANE_HEIGHT, lanesBetween, type Row, rowsBetween } from "./rows";
import { surfaceOf } from "./sources";
import type { Theme } from "./theme";

const BAR_HEIGHT = LANE_HEIGHT - 1;
const NAMED_FROM_WIDTH = 28;
const DIMMED = 0.22;
/** Keeps a single short event visible. */
const MIN_OPACITY = 0.35;

const images = new WeakMap<LoadedLane, { theme: Theme; image: HTMLCanvasElement }>();

/** The merged events as an image one pixel high, which costs one call to draw. */
function mergedImage(lane: LoadedLane, theme: Theme): HTMLCanvasElement {
  const kept = images.get(lane);
  if (kept?.theme === theme) return kept.image;
  const pixels = new ImageData(lane.density.length, 1);
  lane.density.forEach((density, index) => {
    const paint = density && theme.paints[lane.colors[index] ?? 0];
    if (!paint) return;
    pixels.data.set(paint.rgb, index * 4);
    const opacity =
      (255 * MIN_OPACITY + density * (1 - MIN_OPACITY)) * (lane.highlight ? DIMMED : 1);
    pixels.data[index * 4 + 3] = lane.isMatch[index] ? 255 : opacity;
  });
  const image = Object.assign(document.createElement("canvas"), { width: pixels.width, height: 1 });
  image.getContext("2d")?.putImageData(pixels, 0, 0);
  images.set(lane, { theme, image });
  return image;
}

/** Which pixels of an answer are in sight, where the first lies and how wide each is. */
function inSight({ view, width }: Surface, { start_ns, pixel_ns, pixels }: Grid) {
  const first = Math.max(0, Math.floor((view.from - start_ns) / pixel_ns));
  const count = Math.min(pixels, Math.ceil((view.to - start_ns) / pixel_ns)) - first;
  const left = xOf(start_ns + first * pixel_ns, view, width);
  return { first, count, left, each: (pixel_ns / (view.to - view.from)) * width };
}

function drawLane(surface: Surface, lane: LoadedLane, y: number): void {
  const { context, theme, view } = surface;
  const { first, count, left, each } = inSight(surface, lane.grid);
  if (lane.density.length && count > 0) {
    context.drawImage(
      mergedImage(lane, theme),
      first,
      0,
      count,
      1,
      left,
      y,
      count * each,
      BAR_HEIGHT,
    );
  }
  lane.start_ns.forEach((start, index) => {
    const end = start + (lane.duration_ns[index] ?? 0);
    const paint = theme.paints[lane.color[index] ?? 0];
    if (end < view.from || start > view.to || !paint) return;
    const name = lane.names[lane.name[index] ?? 0] ?? "";
    const [x, width] = extent(surface, start, end);
    const isDimmed = lane.is_match[index] === false;
    context.globalAlpha = isDimmed ? DIMMED : 1;
    context.fillStyle = paint.fill;
    // A thin gap separates neighbours of the same colour.
    context.fillRect(x, y, width > 4 ? width - 0.7 : width, BAR_HEIGHT);
    if (width < NAMED_FROM_WIDTH) return;
    context.globalAlpha = 1;
    context.fillStyle = isDimmed ? theme.color("muted") : paint.ink;
    drawName(surface, name, x, width, y + LANE_HEIGHT / 2);
  });
  context.globalAlpha = 1;
}

function drawCounter(surface: Surface, row: Row, counter: TraceCounter, loaded: LoadedCounter) {
  const { context, theme } = surface;
  const { least, most, kind } = counter;
  const yOf = (value: number) =>
    row.top + row.height - 2 - ((value - least) / (most - least || 1)) * (row.height - 6);
  const { first, count, left, each } = inSight(surface, loaded.grid);
  context.beginPath();
  context.moveTo(left, yOf(0));
  let level = 0;
  for (let index = 0; index <= count; index++) {
    const value = index < count ? (loaded.values[first + index] ?? 0) : 0;
    if (value === level) continue;
    context.lineTo(left + index * each, yOf(level));
    context.lineTo(left + index * each, yOf(value));
    level = value;
  }
  context.globalAlpha = 0.55;
  context.fillStyle = theme.color(kind === "share" ? "device" : "python");
  context.fill();
  context.globalAlpha = 1;
  context.fillStyle = theme.color("text");
  // Labelled as the peak, since a bare number would look like the level at that place.
  if (kind === "bytes") context.fillText(`peak ${formatBytes(most)}`, 4, row.top + 9);
}

/** The context is already moved up by `scroll`. */
export function drawTracks(
  surface: Surface,
  rows: readonly Row[],
  scroll: number,
  loader: WindowLoader,
): void {
  const { context, view, width, height } = surface;
  context.imageSmoothingEnabled = false;
  for (const { time } of timeTicks(view, width)) {
    fill(surface, "line-soft", Math.round(xOf(time, view, width)), scroll, 1, height);
  }
  for (const row of rowsBetween(rows, scroll, scroll + height)) {
    if (row.group) fill(surface, "sunken", 0, row.top, width, row.height);
    fill(surface, "line-soft", 0, row.top + row.height - 1, width, 1);
    if (row.rank) fill(surface, "line-strong", 0, row.top, width, 1);
    const loaded = row.counter && loader.of(row.source).counters.get(row.counter.number);
    if (row.counter && loaded)
      drawCounter(surfaceOf(surface, row.source), row, row.counter, loaded);
  }
  for (const { source, lane, top } of lanesBetween(rows, scroll, scroll + height)) {
    const loaded = loader.of(source).lanes.get(lane);
    if (loaded) drawLane(surfaceOf(surface, source), loaded, top);
  }
}
