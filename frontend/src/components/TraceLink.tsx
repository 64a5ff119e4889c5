import type { ComponentChildren } from "preact";
import { offersTab } from "../state/offer";
import { TabLink } from "./TabLink";
import type { Column } from "./table";

interface EventProps {
  event: number | null;
  children: ComponentChildren;
}

/** Opens one event in the Trace tab. A summary has no events, and then this is plain text. */
export function EventLink({ event, children }: EventProps) {
  if (event === null) return <span class="ellipsis">{children}</span>;
  return (
    <TabLink tab="trace" state={{ event: String(event) }}>
      {children}
    </TabLink>
  );
}

interface WindowProps {
  of: { name?: string; start_ns: number; duration_ns: number };
  children: ComponentChildren;
}

/** Opens a time range in the Trace tab. Without that tab, it shows only the name. */
export function WindowLink({ of: { name, start_ns, duration_ns }, children }: WindowProps) {
  if (!offersTab("trace") && children === name) return <span class="ellipsis">{name}</span>;
  return (
    <TabLink tab="trace" state={{ from: String(start_ns), to: String(start_ns + duration_ns) }}>
      {children}
    </TabLink>
  );
}

export const LONGEST_CALL: Column<{ longest_event: number | null }> = {
  key: "longest_event",
  label: "In trace",
  kind: "text",
  width: 72,
  help: "Opens the longest call in the Trace tab.",
  render: ({ longest_event }) =>
    longest_event !== null && <EventLink event={longest_event}>Longest</EventLink>,
};
