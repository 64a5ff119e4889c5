import { signal } from "@preact/signals";
import { request } from "../api/client";
import type { TraceLane, TraceWindow } from "../api/types";
import type { StepSettings } from "../state/marks";
import { lengthOf, type Range } from "./range";
import type { Source } from "./sources";

/** The pixel grid that a response was computed for. */
export interface Grid {
  start_ns: number;
  pixel_ns: number;
  pixels: number;
}

/** The events that stay bright. Lanes are loaded again for a new object. */
export type Highlight = { search: string } | ({ critical: true } & StepSettings);

export interface LoadedLane extends TraceLane {
  grid: Grid;
  names: string[];
  density: Uint8Array;
  colors: Uint8Array;
  /** What was highlighted when it was fetched, and the merged pixels that hold a match. */
  highlight?: Highlight;
  isMatch: Uint8Array;
}

export interface LoadedCounter {
  grid: Grid;
  values: (number | null)[];
}

export interface WindowRequest {
  source: Source;
  /** In the source's own time. */
  view: Range;
  width: number;
  lanes: number[];
  counters: number[];
  highlight?: Highlight;
}

const MAX_PIXELS = 8192;
const MAX_LANES = 256;
const CACHED_LANES = 400;
/** The share of the width loaded beyond each side, so that panning seldom shows an edge. */
const MARGIN = 0.25;

const bytesOf = (base64: string) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

/** Starts at a multiple of the pixel's length, so that merged events hold still while panning. */
export function gridFor(view: Range, width: number): Grid {
  const length = lengthOf(view);
  const reach = length * (1 + 2 * MARGIN);
  // Rounded so that the error of panning in floating point does not make another grid.
  const pixel_ns = Math.max(Math.floor(length / width + 1e-3), Math.ceil(reach / MAX_PIXELS), 1);
  const start_ns = Math.max(0, Math.floor((view.from - length * MARGIN) / pixel_ns)) * pixel_ns;
  return { start_ns, pixel_ns, pixels: Math.min(Math.ceil(reach / pixel_ns) + 1, MAX_PIXELS) };
}

/** The latest answer for each of a source's lanes, to be drawn until a better one comes. */
class Loaded {
  readonly lanes = new Map<number, LoadedLane>();
  readonly counters = new Map<number, LoadedCounter>();

  lacking(wanted: WindowRequest): WindowRequest[] {
    const { view, width, highlight } = wanted;
    const { pixel_ns } = gridFor(view, width);
    const lacks = (held?: { grid: Grid }) =>
      held?.grid.pixel_ns !== pixel_ns ||
      held.grid.start_ns > Math.max(view.from, 0) ||
      held.grid.start_ns + held.grid.pixels * pixel_ns < view.to;
    const lacksLane = (held?: LoadedLane) => lacks(held) || held?.highlight !== highlight;
    const lanes = wanted.lanes.slice(0, MAX_LANES).filter((n) => lacksLane(this.lanes.get(n)));
    const counters = wanted.counters.filter((n) => lacks(this.counters.get(n)));
    return lanes.length || counters.length ? [{ ...wanted, lanes, counters }] : [];
  }

  add({ view, width, highlight }: WindowRequest, answer: TraceWindow): void {
    const grid = gridFor(view, width);
    if (answer.absent) throw new Error(answer.absent.reason);
    for (const lane of answer.lanes) {
      const merged = {
        density: bytesOf(lane.merged_density),
        colors: bytesOf(lane.merged_color),
        isMatch: bytesOf(lane.merged_match),
      };
      this.lanes.delete(lane.lane);
      this.lanes.set(lane.lane, { ...lane, ...merged, grid, highlight, names: answer.names });
    }
    for (const { counter, values } of answer.counters) this.counters.set(counter, { grid, values });
    for (const lane of [...this.lanes.keys()].slice(0, -CACHED_LANES)) this.lanes.delete(lane);
  }
}

export class WindowLoader {
  private readonly loaded = new Map<Source, Loaded>();
  /** Replaced whenever something arrives. */
  readonly state = signal<{ busy: boolean; error?: string }>({ busy: true });
  private wanted: WindowRequest[] = [];
  private isAsking = false;
  private readonly controller = new AbortController();

  of(source: Source): Loaded {
    const loaded = this.loaded.get(source) ?? new Loaded();
    this.loaded.set(source, loaded);
    return loaded;
  }

  /** One request runs at a time. Of those made meanwhile, only the last is sent after it. */
  want(wanted: WindowRequest[]): void {
    this.wanted = wanted;
    if (!this.isAsking) void this.serve();
  }

  close(): void {
    this.controller.abort();
  }

  private async serve(): Promise<void> {
    this.isAsking = true;
    try {
      for (let wanted = this.lacking(); wanted.length; wanted = this.lacking()) {
        this.state.value = { busy: true };
        await this.load(wanted);
      }
      if (this.state.peek().busy || this.state.peek().error) this.state.value = { busy: false };
    } catch (error) {
      this.state.value = { busy: false, error: (error as Error).message };
    }
    this.isAsking = false;
  }

  private lacking(): WindowRequest[] {
    return this.wanted.flatMap((wanted) => this.of(wanted.source).lacking(wanted));
  }

  private async load(wanted: WindowRequest[]): Promise<void> {
    const windows = wanted.map(({ source, view, width, lanes, counters, highlight }) => ({
      profile: source.profile,
      ...gridFor(view, width),
      ...{ lanes, counters, ...highlight },
    }));
    const query = { windows: JSON.stringify(windows) };
    const answer = await request<{ windows: TraceWindow[] }>(
      "trace_windows",
      query,
      this.controller,
    );
    for (const [index, each] of wanted.entries()) {
      this.of(each.source).add(each, answer.windows[index] as TraceWindow);
    }
  }
}
