// The range that the reader named as the mark of a step. It belongs to a profile, and the ranks of
// one job share it. The URL keeps the open profile's as `step_mark`, and others as `step_mark.<id>`.
import type { ProfileInfo } from "../api/types";
import { currentProfile, isSameRecording, profiles } from "./profiles";
import { type Changes, navigate, urlState } from "./url";

const OPEN = "step_mark";

/** The first rank of its job, or else the profile itself. */
export function owner(info: ProfileInfo): string {
  const ranks = profiles.value.filter(
    (other) => isSameRecording(other, info) && other.rank !== null,
  );
  const isJob =
    ranks.includes(info) && new Set(ranks.map(({ rank }) => rank)).size === ranks.length;
  return ((isJob && ranks[0]) || info).id;
}

const keptKey = (info: ProfileInfo) => `${OPEN}.${owner(info)}`;

function keyOf(info: ProfileInfo): string {
  const [key, open] = [keptKey(info), currentProfile.value];
  return open && keptKey(open) === key ? OPEN : key;
}

/** A side is a profile's id, or `run:<name>` with the name of a run or a job. */
export const profilesOf = (side: string | undefined) =>
  profiles.value.filter((info) =>
    [info.id, `run:${info.run}`, `run:${info.job ?? info.run}`].includes(side ?? ""),
  );

export const markOf = (side: string | undefined): string | undefined =>
  profilesOf(side)
    .map((info) => urlState.value[keyOf(info)])
    .find(Boolean);

export function setMark(side: string | undefined, mark: string | null): void {
  const keys = profilesOf(side).map(keyOf);
  const chosenSteps = keys.includes(OPEN) ? { "overview.step": null, "operator.step": null } : {};
  navigate({ ...Object.fromEntries(keys.map((key) => [key, mark])), ...chosenSteps });
}

/** Puts the open profile's mark aside, and takes up that of the next. */
export function markChanges(from: ProfileInfo | undefined, to: ProfileInfo): Changes {
  const [state, key] = [urlState.value, keyOf(to)];
  if (key === OPEN) return {};
  return { ...(from && { [keptKey(from)]: state[OPEN] }), [key]: null, [OPEN]: state[key] };
}
