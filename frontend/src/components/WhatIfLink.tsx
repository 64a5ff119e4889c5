import type { ComponentChildren } from "preact";
import { useView } from "../api/useView";
import { offersTab } from "../state/offer";
import { type Destination, TabLink } from "./TabLink";

/** The What-if tab with these changes, written as `multiprof whatif` takes them. */
export const whatIf = (changes: readonly string[]): Destination => ({
  tab: "whatif",
  state: { change: JSON.stringify(changes) },
});

/** Offers to make a target, such as `operator:aten::mm`, twice as fast, if a replay can. */
export function WhatIfLink({ target, children }: { target: string; children?: ComponentChildren }) {
  const held = useView("contents", offersTab("whatif") ? {} : null).data?.held;
  if (!held?.includes("timeline")) return null;
  return (
    <TabLink {...whatIf([`${target}=0.5`])}>{children ?? "What if it were twice as fast?"}</TabLink>
  );
}
