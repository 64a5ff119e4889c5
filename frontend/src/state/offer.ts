// A report holds some tabs and some profiles. Nothing links to the others.
import { signal } from "@preact/signals";
import { type Query, transport } from "../api/transport";
import type { StepSettings } from "./marks";
import { currentProfile, profiles } from "./profiles";

/** Undefined if all are offered. */
export const offeredTabs = signal<readonly string[] | undefined>(undefined);

/** What a report was written with. */
export const reportLimits = signal<StepSettings>({});

export const offersTab = (tab: string) => offeredTabs.value?.includes(tab) ?? true;

export const offersProfile = (id: string | undefined) =>
  !id || !transport.frozen || profiles.value.some((info) => info.id === id);

/** Whether a choice that leads to this request may be offered. By default it is of the open profile. */
export const offersView = (view: string, query: Query) =>
  transport.holds?.(view, { profile: currentProfile.value?.id, ...query }) ?? true;

/** Whether the row of that name can be opened. */
export function offersDetails(tab: string, name: string, profile = currentProfile.value?.id) {
  if (tab === "kernel") return offersView("call_stacks", { profile, kernel: name });
  const holds = (group_by: string) => offersView("operators", { profile, name, group_by });
  return tab !== "operator" || holds("shape") || holds("instance");
}
