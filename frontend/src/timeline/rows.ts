// The timeline from top to bottom: groups, their counters and their tracks.
import type { TraceCounter, TraceGroup, TraceTrack } from "../api/types";

export const LANE_HEIGHT = 18;
export const TRACK_PADDING = 3;
const GROUP_HEIGHT = 24;
const COUNTER_HEIGHT = 36;
/** Deeper Python stacks start folded, or they would push the other threads out of sight. */
const OPEN_PYTHON_LANES = 12;

export interface Row {
  key: string;
  label: string;
  top: number;
  height: number;
  /** Undefined where there is nothing to fold. */
  open?: boolean;
  group?: TraceGroup;
  counter?: TraceCounter;
  track?: TraceTrack;
  /** How many lanes are drawn. */
  lanes: number;
}

/** `toggled` holds the keys of the rows that the reader has folded or unfolded. */
export function layOut(groups: readonly TraceGroup[], toggled: readonly string[]): Row[] {
  const rows: Row[] = [];
  const add = (row: Omit<Row, "top">) => rows.push({ ...row, top: heightOf(rows) });
  groups.forEach((group, index) => {
    const key = `g${index}`;
    const open = group.folded === toggled.includes(key);
    add({ key, label: group.label, height: GROUP_HEIGHT, open, group, lanes: 0 });
    if (!open) return;
    for (const counter of group.counters) {
      const { number, label } = counter;
      add({ key: `c${number}`, label, height: COUNTER_HEIGHT, counter, lanes: 0 });
    }
    for (const track of group.tracks) {
      const key = `t${track.first_lane}`;
      const startsFolded = track.layer === "python" && track.lanes > OPEN_PYTHON_LANES;
      const open = track.lanes > 1 ? startsFolded === toggled.includes(key) : undefined;
      const lanes = open ? track.lanes : 1;
      const height = lanes * LANE_HEIGHT + 2 * TRACK_PADDING;
      add({ key, label: track.label, height, open, track, lanes });
    }
  });
  return rows;
}

export function heightOf(rows: readonly Row[]): number {
  const last = rows.at(-1);
  return last ? last.top + last.height : 0;
}

export const rowsBetween = (rows: readonly Row[], top: number, bottom: number) =>
  rows.filter((row) => row.top < bottom && row.top + row.height > top);

export interface PlacedLane {
  lane: number;
  top: number;
}

export function lanesBetween(rows: readonly Row[], top: number, bottom: number): PlacedLane[] {
  return rowsBetween(rows, top, bottom).flatMap((row) => {
    const origin = row.top + TRACK_PADDING;
    const first = Math.max(0, Math.floor((top - origin) / LANE_HEIGHT));
    const after = Math.min(row.lanes, Math.ceil((bottom - origin) / LANE_HEIGHT));
    return Array.from({ length: Math.max(0, after - first) }, (_, index) => ({
      lane: (row.track?.first_lane ?? 0) + first + index,
      top: origin + (first + index) * LANE_HEIGHT,
    }));
  });
}

/** Where a lane is drawn or, if it is folded away, the row that hides it. */
export function placeOf(rows: readonly Row[], lane: number) {
  const holds = (track: TraceTrack) =>
    lane >= track.first_lane && lane < track.first_lane + track.lanes;
  const row = rows.find(({ track, group, open }) =>
    track ? holds(track) : !open && group?.tracks.some(holds),
  );
  if (!row) return undefined;
  const depth = row.track ? lane - row.track.first_lane : 0;
  const isFolded = depth >= row.lanes;
  const top = row.top + TRACK_PADDING + (isFolded ? 0 : depth * LANE_HEIGHT);
  return { top, foldedIn: isFolded ? row.key : undefined };
}
