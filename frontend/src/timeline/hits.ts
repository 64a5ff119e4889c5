// What lies under the pointer.
import { fetchView } from "../api/client";
import type { LoadedLane } from "./loader";
import type { Span } from "./range";

export interface Hit extends Span {
  event: number;
  lane: number;
  name: string;
  /** How many narrow events lie there, of which this is the longest. */
  among?: number;
}

/** A merged event is hit from this many pixels away. */
const HIT_RADIUS = 2;

export function wideEventAt(loaded: LoadedLane, time: number): Hit | undefined {
  const index = loaded.start_ns.findLastIndex((start) => start <= time);
  const [start_ns = 0, duration_ns = 0] = [loaded.start_ns[index], loaded.duration_ns[index]];
  const event = loaded.event[index];
  if (event === undefined || time > start_ns + duration_ns) return undefined;
  const name = loaded.names[loaded.name[index] ?? 0] ?? "";
  return { event, lane: loaded.lane, name, start_ns, duration_ns };
}

/** Merged events came without their names, so the server is asked. */
export async function mergedEventAt(profile: string, loaded: LoadedLane, time: number) {
  const { grid, density, lane } = loaded;
  const pixel = Math.floor((time - grid.start_ns) / grid.pixel_ns);
  const nearby = Array.from(
    { length: 2 * HIT_RADIUS + 1 },
    (_, n) => pixel + (n % 2 ? n + 1 : -n) / 2,
  );
  const filled = nearby.find((index) => density[index]);
  if (filled === undefined) return undefined;
  const start_ns = grid.start_ns + filled * grid.pixel_ns;
  const query = { profile, lane, start_ns, end_ns: start_ns + grid.pixel_ns };
  const { longest, count } = await fetchView("trace_pick", query);
  return longest ? ({ ...longest, among: count } as Hit) : undefined;
}
