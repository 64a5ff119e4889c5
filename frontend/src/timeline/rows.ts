// The timeline from top to bottom: ranks, their groups, counters and tracks.
import type { TraceCounter, TraceGroup, TraceTrack } from "../api/types";
import { holdsLane, type Source } from "./sources";

export const LANE_HEIGHT = 18;
export const TRACK_PADDING = 3;
const GROUP_HEIGHT = 24;
const COUNTER_HEIGHT = 36;
/** Deeper Python stacks start folded, or they would push the other threads out of sight. */
const OPEN_PYTHON_LANES = 12;
/** Folded ranks share this many lanes, headings included. */
const SCREEN_LANES = 22;

export interface Row {
  key: string;
  label: string;
  top: number;
  height: number;
  /** Undefined where there is nothing to fold. */
  open?: boolean;
  source: Source;
  /** Set on a rank's heading. */
  rank?: Source["rank"];
  /** The heading that hides a track's other lanes. */
  foldedIn?: string;
  group?: TraceGroup;
  counter?: TraceCounter;
  track?: TraceTrack;
  /** How many lanes are drawn. */
  lanes: number;
}

type Unplaced = Omit<Row, "top" | "source">;

const trackRow = (key: string, track: TraceTrack, lanes: number): Unplaced => {
  const height = lanes * LANE_HEIGHT + 2 * TRACK_PADDING;
  return { key, label: track.label, height, track, lanes };
};

function groupRows(groups: readonly TraceGroup[], prefix: string, toggled: readonly string[]) {
  const rows: Unplaced[] = [];
  groups.forEach((group, index) => {
    const key = `${prefix}g${index}`;
    const open = group.folded === toggled.includes(key);
    rows.push({ key, label: group.label, height: GROUP_HEIGHT, open, group, lanes: 0 });
    if (!open) return;
    for (const counter of group.counters) {
      const { number, label } = counter;
      rows.push({ key: `${prefix}c${number}`, label, height: COUNTER_HEIGHT, counter, lanes: 0 });
    }
    for (const track of group.tracks) {
      const key = `${prefix}t${track.first_lane}`;
      const startsFolded = track.layer === "python" && track.lanes > OPEN_PYTHON_LANES;
      const open = track.lanes > 1 ? startsFolded === toggled.includes(key) : undefined;
      rows.push({ ...trackRow(key, track, open ? track.lanes : 1), open });
    }
  });
  return rows;
}

/** What a folded rank shows: its busiest stream and its main thread, in about this many lanes. */
function digestRows(groups: readonly TraceGroup[], key: string, room: number): Unplaced[] {
  const work = (onDevice: boolean) =>
    groups
      .filter(({ counters }) => counters.some(({ kind }) => kind === "share") === onDevice)
      .flatMap(({ tracks }) => tracks.filter(({ layer }) => layer === "work"));
  const streams = work(true).slice(0, room > 8 ? 2 : 1);
  // A thread's top lane often holds only the steps.
  const left = streams.length ? room - streams.length : Math.max(room, 2);
  const threads = left > 1 ? work(false).slice(0, 1) : [];
  return [...streams, ...threads].map((track) => {
    const lanes = streams.includes(track) ? 1 : Math.min(left, track.lanes);
    return { ...trackRow(`${key}d${track.first_lane}`, track, lanes), foldedIn: key };
  });
}

function rankRows(source: Source, count: number, toggled: readonly string[]): Unplaced[] {
  const { rank, groups } = source;
  if (!rank) return groupRows(groups, "", toggled);
  const [key, { label }] = [`r${rank.index}`, rank];
  const open = toggled.includes(key);
  const group = { label, counters: [], tracks: groups.flatMap((g) => g.tracks), folded: true };
  const room = Math.floor(SCREEN_LANES / count) - 2;
  return [
    { key, label, height: GROUP_HEIGHT, open, rank, group, lanes: 0 },
    ...(open ? groupRows(groups, key, toggled) : digestRows(groups, key, room)),
  ];
}

/** `toggled` holds the keys of the rows that the reader has folded or unfolded. */
export function layOut(sources: readonly Source[], toggled: readonly string[]): Row[] {
  const rows: Row[] = [];
  for (const source of sources) {
    for (const row of rankRows(source, sources.length, toggled)) {
      rows.push({ ...row, source, top: heightOf(rows) });
    }
  }
  return rows;
}

export const rowsOf = (rows: readonly Row[], source: Source) =>
  rows.filter((row) => row.source === source);

export function heightOf(rows: readonly Row[]): number {
  const last = rows.at(-1);
  return last ? last.top + last.height : 0;
}

export const rowsBetween = (rows: readonly Row[], top: number, bottom: number) =>
  rows.filter((row) => row.top < bottom && row.top + row.height > top);

export interface PlacedLane {
  source: Source;
  lane: number;
  top: number;
}

export function lanesBetween(rows: readonly Row[], top: number, bottom: number): PlacedLane[] {
  return rowsBetween(rows, top, bottom).flatMap((row) => {
    const origin = row.top + TRACK_PADDING;
    const first = Math.max(0, Math.floor((top - origin) / LANE_HEIGHT));
    const after = Math.min(row.lanes, Math.ceil((bottom - origin) / LANE_HEIGHT));
    return Array.from({ length: Math.max(0, after - first) }, (_, index) => ({
      source: row.source,
      lane: (row.track?.first_lane ?? 0) + first + index,
      top: origin + (first + index) * LANE_HEIGHT,
    }));
  });
}

/** Where a lane is drawn or, if it is folded away, the row that hides it. The rows are one source's. */
export function placeOf(rows: readonly Row[], lane: number) {
  const holds = (track: TraceTrack) => holdsLane(track, lane);
  const row = rows.findLast(({ track, group, open }) =>
    track ? holds(track) : !open && group?.tracks.some(holds),
  );
  if (!row) return undefined;
  const depth = row.track ? lane - row.track.first_lane : 0;
  const isFolded = depth >= row.lanes;
  const top = row.top + TRACK_PADDING + (isFolded ? 0 : depth * LANE_HEIGHT);
  return { top, foldedIn: isFolded ? (row.foldedIn ?? row.key) : undefined };
}
