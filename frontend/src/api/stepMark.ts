// Adds the open profile's step mark to requests.
import { computed, signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { currentProfile } from "../state/profiles";
import { urlState } from "../state/url";
import { fetchView, type ViewName } from "./client";
import type { Views } from "./types";

type MarkedView = {
  [Name in ViewName]: "step_mark" extends keyof Views[Name]["parameters"] ? Name : never;
}[ViewName];

/**
 * Typed so that it fails to compile unless it lists exactly the views that take a mark. Those that
 * span runs are given each side's own by their tab.
 */
const TAKES_MARK: Record<Exclude<MarkedView, "compare" | "fixed" | "runs">, true> = {
  compiled: true,
  "critical-path": true,
  dataloading: true,
  distributed: true,
  efficiency: true,
  events: true,
  findings: true,
  graphs: true,
  idle: true,
  kernels: true,
  mfu: true,
  operators: true,
  overview: true,
  phases: true,
  profile_findings: true,
  sql: true,
  trace_window: true,
  whatif: true,
};

const rejected = signal<{ profile?: string; mark: string; reason: string } | null>(null);

/** Why the open profile cannot use the URL's mark, which a link may have brought. */
export const markProblem = computed(() => {
  const { profile, mark, reason } = rejected.value ?? {};
  const applies = profile === currentProfile.value?.id && mark === urlState.value.step_mark;
  return applies ? reason : undefined;
});

export const stepMark = computed(() => (markProblem.value ? undefined : urlState.value.step_mark));

/** What a request for this view adds to its query. */
export const markFor = (name: ViewName) =>
  name in TAKES_MARK && stepMark.value ? { step_mark: stepMark.value } : {};

/** How many views on the screen take the mark. The shell shows it while there are any. */
export const markedViews = signal(0);

/** Counts the view in `markedViews` while the component is mounted. */
export function useMarkedView(name: ViewName | null): void {
  const takesMark = !!name && name in TAKES_MARK;
  useLayoutEffect(() => {
    if (!takesMark) return undefined;
    markedViews.value++;
    return () => void markedViews.value--;
  }, [takesMark]);
}

/** Call after a failed request. If the mark caused it, views then load without the mark. */
export async function dropInvalidMark(): Promise<void> {
  const mark = stepMark.peek();
  const profile = currentProfile.peek()?.id;
  if (!mark) return;
  const failure = (step_mark?: string) =>
    fetchView("overview", { profile, step_mark }).then(
      () => undefined,
      (error: Error) => error.message,
    );
  const reason = await failure(mark);
  if (reason && !(await failure())) rejected.value = { profile, mark, reason };
}
