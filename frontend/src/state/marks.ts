// What the reader chose about a profile's steps: their mark, a class of them, and a window. It
// belongs to a profile, and the ranks of one job share it. The URL keeps the open profile's under
// the parameters' own names, such as `step_mark`, and others as `step_mark.<id>`.
import type { ProfileInfo } from "../api/types";
import { currentProfile, isSameRecording, profiles } from "./profiles";
import { type Changes, navigate, urlState } from "./url";

/** Those that leave a part of the profile out. */
export const LIMITS = ["step_class", "from", "to", "within"] as const;
export const SETTINGS = ["step_mark", ...LIMITS] as const;
export type Setting = (typeof SETTINGS)[number];
export type StepSettings = Partial<Record<Setting, string>>;

export const NO_WINDOW = { from: null, to: null, within: null };
/** Choices in tabs that mean something else once the steps are others. */
const CHOSEN_STEPS = { "overview.step": null, "operator.step": null };
const CHOSEN_MEMORY = { "memory.from": null, "memory.to": null };

/** The first rank of its job, or else the profile itself. */
export function owner(info: ProfileInfo): string {
  const ranks = profiles.value.filter(
    (other) => isSameRecording(other, info) && other.rank !== null,
  );
  const isJob =
    ranks.includes(info) && new Set(ranks.map(({ rank }) => rank)).size === ranks.length;
  return ((isJob && ranks[0]) || info).id;
}

/** What follows a setting's name in the URL. */
function suffixOf(info: ProfileInfo): string {
  const [own, open] = [owner(info), currentProfile.value];
  return open && owner(open) === own ? "" : `.${own}`;
}

/** A side is a profile's id, or `run:<name>` with the name of a run or a job. */
export const profilesOf = (side: string | undefined) =>
  profiles.value.filter((info) =>
    [info.id, `run:${info.run}`, `run:${info.job ?? info.run}`].includes(side ?? ""),
  );

export function settingsOf(side: string | undefined): StepSettings {
  const suffixes = profilesOf(side).map(suffixOf);
  const value = (name: Setting) => suffixes.map((end) => urlState.value[name + end]).find(Boolean);
  return Object.fromEntries(SETTINGS.flatMap((name) => (value(name) ? [[name, value(name)]] : [])));
}

/** A null clears a setting. Those that are not named stay. */
export function setSettings(
  side: string | undefined,
  settings: Partial<Record<Setting, string | null>>,
): void {
  const suffixes = profilesOf(side).map(suffixOf);
  const changes = Object.entries(settings).flatMap(([name, value]) =>
    suffixes.map((end) => [name + end, value]),
  );
  const memory = "step_mark" in settings ? {} : CHOSEN_MEMORY;
  const stale = suffixes.includes("") ? { ...CHOSEN_STEPS, ...memory } : {};
  navigate({ ...Object.fromEntries(changes), ...stale });
}

/** Puts the open profile's settings aside, and takes up those of the next. */
export function markChanges(from: ProfileInfo | undefined, to: ProfileInfo): Changes {
  const [state, next] = [urlState.value, suffixOf(to)];
  if (!next) return {};
  const changes = SETTINGS.flatMap((name) => [
    ...(from ? [[`${name}.${owner(from)}`, state[name]]] : []),
    [name + next, null],
    [name, state[name + next]],
  ]);
  return Object.fromEntries(changes);
}
