// Each side of a comparison is a profile's id, or `run:<name>`.
import type { ProfileInfo } from "../../api/types";
import { profilesOf, settingsOf } from "../../state/marks";
import { offersView } from "../../state/offer";
import { closest, currentProfile } from "../../state/profiles";
import { profileChanges } from "../../state/switching";
import { navigate } from "../../state/url";

export interface Pair {
  baseline?: string;
  candidate: string;
}

export const wholeRun = (run: string) => `run:${run}`;
export const isWholeRun = (side: string | undefined) => !!side?.startsWith("run:");
export const holds = (side: string | undefined, info: ProfileInfo | undefined) =>
  profilesOf(side).some(({ id }) => id === info?.id);

/** A profile as a candidate. Against all of a job's ranks, it stands for all of its own job's. */
export function likeBaseline(info: ProfileInfo, baseline: string | undefined): string {
  const workers = new Set(profilesOf(baseline).map(({ rank, worker }) => rank ?? worker));
  return workers.size > 1 && !holds(baseline, info) ? wholeRun(info.job ?? info.run) : info.id;
}

/** Each side has its own mark and window. Only like classes compare, so both have the candidate's. */
export function queryOf({ baseline, candidate }: Pair) {
  const [was, now] = [settingsOf(baseline), settingsOf(candidate)];
  return {
    baseline,
    profile: candidate,
    step_class: now.step_class,
    baseline_step_mark: was.step_mark,
    baseline_from: was.from,
    baseline_to: was.to,
    baseline_within: was.within,
    candidate_step_mark: now.step_mark,
    candidate_from: now.from,
    candidate_to: now.to,
    candidate_within: now.within,
  };
}

export const offersPair = ({ baseline, candidate }: Pair) =>
  offersView("compare", { baseline, profile: candidate });

/** Also opens the candidate, so that the pickers at the top of the page agree with it. */
export function showPair({ baseline, candidate }: Pair): void {
  const open = currentProfile.value;
  const next = holds(candidate, open) ? open : closest(profilesOf(candidate), open);
  navigate({
    ...profileChanges(next?.id),
    "compare.baseline": baseline,
    "compare.candidate": candidate,
    "compare.view": null,
  });
}
