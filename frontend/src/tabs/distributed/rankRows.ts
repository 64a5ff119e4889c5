import type { Distributed, RankRow, SlowestRow } from "../../api/types";
import { openTab } from "../../components/TabLink";
import { offersTab } from "../../state/offer";

/** The categories of a rank's time. They do not overlap, and add up to the whole. */
export const TIME_CATEGORIES = [
  {
    key: "compute_ns",
    label: "Compute",
    color: "kernel",
    help: "A kernel runs (on a CPU, an operator outside data loading), and no collective.",
  },
  {
    key: "overlapped_communication_ns",
    label: "Overlapped",
    color: "memset",
    help: "A collective runs beside a compute kernel, which hides it.",
  },
  {
    key: "exposed_communication_ns",
    label: "Exposed",
    color: "communication",
    help: "A collective runs and no compute kernel does. On a CPU, all time in collectives.",
  },
  {
    key: "copy_ns",
    label: "Copies",
    color: "memcpy",
    help: "The device only copies or fills memory.",
  },
  { key: "idle_ns", label: "Idle", color: "other", help: "Neither computing nor communicating." },
] as const;

export const WAITING_HELP =
  "Time in collectives beyond that of the rank that came last. The straggler waits least.";

export const rankLabel = (row: Pick<RankRow, "rank" | "worker">) =>
  row.rank === null ? row.worker : `Rank ${row.rank}`;

export const profileOf = (row: RankRow) => ({ tab: "overview", profile: row.link });

type CallRow = Pick<SlowestRow, "link" | "link_ranks">;

/** A call on the timeline of the rank that made it, beside the rank that came last. */
export const callOf = (row: CallRow, event: number) => ({
  tab: "trace",
  profile: row.link,
  state: { event: String(event), ranks: row.link_ranks },
});

/** A report has no timeline. */
export function callOpener<Row extends CallRow>(eventOf: (row: Row) => number) {
  if (!offersTab("trace")) return undefined;
  return (row: Row) => openTab(callOf(row, eventOf(row)));
}

export function isStraggler({ straggler_evidence: found }: Distributed, row: RankRow): boolean {
  return found?.profile === row.link && found.rank === row.rank;
}
