// Adds the open profile's step mark, class of steps and window to requests.
import { computed, signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { LIMITS, SETTINGS, type Setting, type StepSettings, settingsOf } from "../state/marks";
import { reportLimits } from "../state/offer";
import { currentProfile } from "../state/profiles";
import { fetchView, type ViewName } from "./client";
import { transport } from "./transport";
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
  allocations: true,
  call_stacks: true,
  "critical-path": true,
  dataloading: true,
  distributed: true,
  efficiency: true,
  events: true,
  findings: true,
  graphs: true,
  flame: true,
  idle: true,
  kernels: true,
  mfu: true,
  memory: true,
  memory_curve: true,
  modules: true,
  operators: true,
  overview: true,
  phases: true,
  profile_findings: true,
  sql: true,
  runtime: true,
  stacks: true,
  steps: true,
  trace_window: true,
  transfers: true,
  whatif: true,
};

interface Rejection {
  /** The profile and the settings that it refused. */
  key: string;
  names: readonly Setting[];
  reason: string;
}

const rejected = signal<Rejection | null>(null);
const asked = computed(() => settingsOf(currentProfile.value?.id));
const askedKey = computed(() => JSON.stringify([currentProfile.value?.id, asked.value]));

/** Those in the URL that the open profile cannot use, as a link may bring them, and why. */
export const unusedSettings = computed(() =>
  rejected.value?.key === askedKey.value ? rejected.value : undefined,
);

const without = (settings: StepSettings, names: readonly Setting[] = []): StepSettings =>
  Object.fromEntries(Object.entries(settings).filter(([name]) => !names.includes(name as Setting)));

const usedText = computed(() => JSON.stringify(without(asked.value, unusedSettings.value?.names)));

/** Those in use. It stays the same object while they are the same. */
export const stepSettings = computed((): StepSettings => JSON.parse(usedText.value));

export function isLimited(): boolean {
  const limits = transport.frozen ? reportLimits.value : stepSettings.value;
  return LIMITS.some((name) => limits[name]);
}

/** What totals are of, after "the": the usual words, unless a part is chosen. */
export const extentName = (whole = "whole trace") => (isLimited() ? "chosen part" : whole);

/** What a request for this view adds to its query. */
export const markFor = (name: ViewName) => (name in TAKES_MARK ? stepSettings.value : {});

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

/** Call after a failed request. If the settings caused it, views then load without them. */
export async function dropInvalidMark(): Promise<void> {
  const [settings, key] = [stepSettings.peek(), askedKey.peek()];
  const profile = currentProfile.peek()?.id;
  if (!Object.keys(settings).length) return;
  const failure = (names?: readonly Setting[]) =>
    fetchView("overview", { profile, ...without(settings, names) }).then(
      () => undefined,
      (error: Error) => error.message,
    );
  const reason = await failure();
  for (const names of reason ? [LIMITS, SETTINGS] : []) {
    if (reason && !(await failure(names))) {
      rejected.value = { key, names, reason };
      return;
    }
  }
}
