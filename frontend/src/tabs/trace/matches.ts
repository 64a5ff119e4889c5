// A search through several profiles, in the order of the time axis.
import { fetchView, type RequestOptions } from "../../api/client";
import type { TraceMatches, TraceSpan } from "../../api/types";
import { lengthOf, type Range } from "../../timeline/range";
import type { Source } from "../../timeline/sources";

export type Direction = "next" | "previous";

export interface Found {
  profile: string;
  span: TraceSpan;
}

/** A merged file is searched once, in its own order. */
const searched = (sources: readonly Source[]) =>
  sources.filter(({ key, profile }) => key === profile);

/** How many there are, and where in equal parts of the whole axis. */
export async function countMatches(
  sources: readonly Source[],
  whole: Range,
  text: string,
  options: RequestOptions,
) {
  let count = 0;
  let activity: number[] = [];
  const add = async ({ profile, shift, end }: Source) => {
    const own = await fetchView("trace_search", { profile, text }, options);
    const parts = own.activity.length;
    count += own.count;
    if (!activity.length) activity = own.activity.map(() => 0);
    own.activity.forEach((matches, part) => {
      const time = shift + ((part + 0.5) / parts) * end;
      const at = Math.floor(((time - whole.from) / lengthOf(whole)) * parts);
      activity[at] = (activity[at] ?? 0) + matches;
    });
  };
  await Promise.all(searched(sources).map(add));
  return { count, activity, warnings: [] };
}

interface Asked {
  source: Source;
  answer: TraceMatches;
  /** It had nothing further in that direction, and went round to the other end. */
  hasWrapped: boolean;
}

/** The nearest of the profiles' own next matches, and its place among all, from 1. */
export function nearest(asked: readonly Asked[], direction: Direction) {
  const held = asked.flatMap(({ source: { profile, shift }, answer, hasWrapped }) => {
    const { found: span, position, count } = answer;
    if (!span || !position) return [];
    const before = direction === "next" ? position - 1 : position;
    const passed = hasWrapped ? count - before : before;
    return { profile, span, time: span.start_ns + shift, hasWrapped, passed, count };
  });
  const ahead = held.filter(({ hasWrapped }) => !hasWrapped);
  const ordered = [...(ahead.length ? ahead : held)].sort((a, b) => a.time - b.time);
  const found: Found | undefined = ordered.at(direction === "next" ? 0 : -1);
  const sum = (key: "passed" | "count") => held.reduce((total, each) => total + each[key], 0);
  if (direction === "next") return { found, position: ahead.length ? sum("passed") + 1 : 1 };
  return { found, position: sum(ahead.length ? "passed" : "count") };
}

/** From the selected event or else from `time`. Matches at one instant go in the order of ranks. */
export async function findMatch(
  sources: readonly Source[],
  text: string,
  direction: Direction,
  from: Found | number,
) {
  const all = searched(sources);
  const own = typeof from === "number" ? -1 : all.findIndex((s) => s.profile === from.profile);
  const time = typeof from === "number" ? from : from.span.start_ns + (all[own]?.shift ?? 0);
  const ask = async (source: Source, index: number): Promise<Asked> => {
    const event = index === own && typeof from !== "number" ? from.span.event : undefined;
    const start_ns = Math.max(0, Math.floor(time - source.shift) + +(index < own));
    const query = { profile: source.profile, text, direction, start_ns, event };
    const answer = await fetchView("trace_search", query);
    const { found } = answer;
    const order = found ? found.start_ns - start_ns || found.event - (event ?? -1) : 0;
    return { source, answer, hasWrapped: direction === "next" ? order <= 0 : order >= 0 };
  };
  return nearest(await Promise.all(all.map(ask)), direction);
}
