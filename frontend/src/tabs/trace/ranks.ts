// The ranks that are shown together, from `trace.ranks`: profiles' ids, or `all`.
import { useMemo } from "preact/hooks";
import { fetchView, type RequestOptions } from "../../api/client";
import type { Notice, ProfileInfo, TraceOutline, TraceRank } from "../../api/types";
import { useResource, useView } from "../../api/useView";
import { isSameRecording, profiles } from "../../state/profiles";
import { urlState } from "../../state/url";
import { type Joins, joinsOf } from "../../timeline/joins";
import { padded } from "../../timeline/range";
import type { Source } from "../../timeline/sources";
import { chosenWindow } from "./address";
import { alignmentHelp, offsetNote } from "./clockWords";

export const ALL = "all";

export interface Together {
  /** All of the job's, shown or not. */
  ranks: TraceRank[];
  reference: number;
  sources: Source[];
  warnings: Notice[];
}

const natural = new Intl.Collator(undefined, { numeric: true });

export const workersBeside = (profile: ProfileInfo) =>
  profiles.value
    .filter((info) => isSameRecording(info, profile))
    .sort(
      (a, b) => (a.rank ?? Infinity) - (b.rank ?? Infinity) || natural.compare(a.worker, b.worker),
    );

/** The open profile is always among them. Empty unless ranks are shown together. */
export function chosenProfiles(profile: ProfileInfo): string[] {
  const chosen = urlState.value["trace.ranks"]?.split(",");
  if (!chosen) return [];
  const ids = workersBeside(profile).map(({ id }) => id);
  return ids.filter((id) => id === profile.id || chosen.includes(id) || chosen.includes(ALL));
}

export const titleOf = ({ label }: TraceRank) => label.replace(/^rank /, "Rank ");

function groupsOf({ groups }: TraceOutline, { tracks: lanes }: TraceRank, isFirst: boolean) {
  if (!lanes) return groups;
  return groups.flatMap((group) => {
    const tracks = group.tracks.filter(({ first_lane }) => lanes.includes(first_lane));
    return tracks.length || (isFirst && !group.tracks.length) ? { ...group, tracks } : [];
  });
}

async function load(profile: string, ids: string[], options: RequestOptions): Promise<Together> {
  const { ranks, reference, warnings } = await fetchView("trace_ranks", { profile }, options);
  const outlineOf = (profile: string) => fetchView("trace_outline", { profile }, options);
  const sourceOf = async (rank: TraceRank, index: number): Promise<Source> => {
    const outline = await outlineOf(rank.profile);
    const isFirst = ranks.find(({ profile }) => profile === rank.profile) === rank;
    const base = ranks[reference] ?? rank;
    return {
      key: isFirst ? rank.profile : `${rank.profile}.${index}`,
      profile: rank.profile,
      groups: groupsOf(outline, rank, isFirst),
      shift: rank.shift_ns,
      end: outline.end_ns,
      rank: {
        index,
        label: titleOf(rank),
        note: offsetNote(rank, base),
        help: alignmentHelp(rank, base),
        sharesFile: rank.tracks !== null,
      },
    };
  };
  const shown = ranks.flatMap((rank, at) => (ids.includes(rank.profile) ? sourceOf(rank, at) : []));
  return { ranks, reference, warnings, sources: await Promise.all(shown) };
}

/** A long job has too many collectives for one answer, and is then asked about the window. */
function useJoins(ids: string[], isAll: boolean, together?: Together) {
  const query = { profiles: isAll ? undefined : ids };
  const whole = useView("trace_collectives", ids.length ? query : null);
  const window = whole.data?.left_out ? chosenWindow() : undefined;
  const { from = 0, to = 0 } = window ? padded(window, 0.5) : {};
  const near = { ...query, start_ns: Math.floor(from), end_ns: Math.ceil(to) };
  const part = useView("trace_collectives", window ? near : null);
  const answer = part.data ?? whole.data;
  const joins = useMemo(
    (): Joins | undefined =>
      answer && together && joinsOf(answer.collectives, together.ranks.map(titleOf)),
    [answer, together],
  );
  return {
    joins,
    leftOut: answer?.left_out ?? 0,
    error: whole.error ?? part.error,
    isPending: !!ids.length && !whole.error && (whole.stale || !whole.data),
  };
}

export function useRanks(profile: ProfileInfo, outline: TraceOutline) {
  const chosen = chosenProfiles(profile);
  const ids = chosen.length > 1 || outline.ranks > 1 ? chosen : [];
  const key = ids.length ? `${profile.id} ${ids}` : null;
  const loaded = useResource(key, (options) => load(profile.id, ids, options));
  const together = loaded.data;
  const joined = useJoins(ids, ids.length === workersBeside(profile).length, together);
  const alone = useMemo((): Source[] => {
    const { groups, end_ns: end } = outline;
    return [{ key: profile.id, profile: profile.id, groups, shift: 0, end }];
  }, [profile.id, outline]);
  return {
    ...joined,
    ids,
    together,
    sources: together?.sources ?? alone,
    loading: loaded.loading,
    error: loaded.error ?? joined.error,
    isPending: joined.isPending || loaded.stale,
  };
}

export type Ranks = ReturnType<typeof useRanks>;
