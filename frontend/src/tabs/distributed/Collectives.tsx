import type { CollectiveRow, Distributed } from "../../api/types";
import { Segmented } from "../../components/Segmented";
import { type Column, memoryRows, Table } from "../../components/table";
import { formatBandwidth } from "../../format/rates";
import { useUrlChoice } from "../../state/url";
import { callOpener, WAITING_HELP } from "./rankRows";

function rate(
  key: "algorithm_bytes_per_second" | "bus_bytes_per_second",
  label: string,
  help: string,
): Column<CollectiveRow> {
  return {
    key,
    label,
    help,
    kind: "number",
    width: 96,
    render: (row) => formatBandwidth(row[key]),
  };
}

const COLUMNS: Column<CollectiveRow>[] = [
  { key: "name", label: "Collective", kind: "text", width: 116 },
  { key: "group_size", label: "Group", kind: "count", help: "Ranks in its process group." },
  { key: "calls", label: "Calls", kind: "count", help: "Per rank." },
  {
    key: "size_bytes",
    label: "Size",
    kind: "bytes",
    width: 80,
    help: "All its calls on one rank. A gather counts the gathered array.",
  },
  { key: "mean_size_bytes", label: "Mean size", kind: "bytes", help: "Of one call." },
  {
    key: "total_ns",
    label: "Total",
    kind: "time",
    bar: "communication",
    help: "All its calls on one rank, overlapped or not.",
  },
  { key: "waiting_ns", label: "Waiting", kind: "time", help: WAITING_HELP },
  {
    key: "transfer_ns",
    label: "Transfer",
    kind: "time",
    help: "For each matched call, the shortest time that any rank took.",
  },
  {
    key: "matched_share",
    label: "Matched",
    kind: "share",
    help: "The calls that were also found on another rank. Waiting and Transfer cover only those.",
  },
  rate(
    "algorithm_bytes_per_second",
    "Bandwidth",
    "Algorithm bandwidth: size over transfer time or, with no call matched, over the total time.",
  ),
  rate(
    "bus_bytes_per_second",
    "Bus rate",
    "Bus bandwidth, as in nccl-tests: the figure to hold against the speed of the link.",
  ),
];

const GROUPINGS = [
  { value: "kind", label: "By kind" },
  { value: "size", label: "By message size" },
] as const;

/** No option records a size for these. */
const UNSIZED = ["barrier", "dispatch", "combine"];

function missingSizes(rows: CollectiveRow[]): string | undefined {
  const unsized = rows.filter((row) => row.size_bytes === null && !UNSIZED.includes(row.name));
  if (!unsized.length) return undefined;
  return unsized.every((row) => row.name === "all_gather" && row.group_size === null)
    ? "The size of a gather needs the size of its group, which is not recorded."
    : "Some sizes are not recorded. A torch trace needs record_shapes=True.";
}

export function Collectives({ job }: { job: Distributed }) {
  const options = GROUPINGS.slice(0, job.collectives_by_size.length ? 2 : 1);
  const [grouping, setGrouping] = useUrlChoice(
    "distributed.by",
    options.map(({ value }) => value),
  );
  const rows = grouping === "size" ? job.collectives_by_size : job.collectives;
  const open = callOpener((row: CollectiveRow) => row.longest_event);
  const notes = [open && "A row opens its longest call in Trace.", missingSizes(job.collectives)];
  return (
    <section class="card" aria-label="Collectives">
      <Table
        label="Collectives"
        id="distributed.collectives"
        toolbar={
          <>
            <h3>Collectives</h3>
            <Segmented label="Rows" options={options} value={grouping} onChange={setGrouping} />
          </>
        }
        footer={notes.filter(Boolean).join(" ")}
        source={memoryRows(rows)}
        columns={COLUMNS}
        sort="total_ns"
        maxRows={12}
        onOpen={open}
      />
    </section>
  );
}
