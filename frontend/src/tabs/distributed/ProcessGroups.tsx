import type { Distributed, GroupRow, Pipeline, StageRow } from "../../api/types";
import { Card } from "../../components/Card";
import { Segmented } from "../../components/Segmented";
import { type Column, memoryRows, PlainExport, PlainTable, Table } from "../../components/table";
import { formatPercent } from "../../format/numbers";
import { useUrlChoice } from "../../state/url";
import { WAITING_HELP } from "./rankRows";

const COLUMNS: Column<GroupRow>[] = [
  { key: "parallelism", label: "Parallelism", kind: "text", width: 96 },
  {
    key: "basis",
    label: "Basis",
    kind: "text",
    width: 84,
    help: "Recorded: the group's description names the parallelism. Inferred: the code that made the calls, or their pattern, suggests it.",
  },
  { key: "group", label: "Group", kind: "text", width: 64, help: "Its name in the job." },
  { key: "description", label: "Description", kind: "text", width: 130 },
  { key: "group_size", label: "Group size", kind: "count" },
  { key: "ranks", label: "Ranks", kind: "text", width: 90, help: "Those that were recorded." },
  { key: "collectives", label: "Collectives", kind: "text", width: 160 },
  { key: "calls", label: "Calls", kind: "count", help: "Per rank." },
  { key: "size_bytes", label: "Size", kind: "bytes", width: 80, help: "All calls of one rank." },
  {
    key: "total_ns",
    label: "Total",
    kind: "time",
    bar: "communication",
    help: "All calls of one rank, overlapped or not.",
  },
  { key: "exposed_ns", label: "Exposed", kind: "time", help: "No compute kernel ran beside them." },
  { key: "waiting_ns", label: "Waiting", kind: "time", help: WAITING_HELP },
];

const GROUPINGS = [
  { value: "kind", label: "By parallelism" },
  { value: "group", label: "By group" },
] as const;

const UNKNOWN =
  "Unknown: neither a description of the group nor the calling code tells. Describe a group with new_group(group_desc=…) or a DeviceMesh's mesh_dim_names.";

export function ProcessGroups({ job }: { job: Distributed }) {
  const options = GROUPINGS.slice(0, job.groups.length > job.parallelisms.length ? 2 : 1);
  const [grouping, setGrouping] = useUrlChoice(
    "distributed.groups_by",
    options.map(({ value }) => value),
  );
  return (
    <section class="card" aria-label="Process groups">
      <Table
        label="Process groups"
        id="distributed.groups"
        toolbar={
          <>
            <h3>Process groups</h3>
            <Segmented label="Groups" options={options} value={grouping} onChange={setGrouping} />
          </>
        }
        footer={job.groups.some((row) => row.parallelism === "unknown") && UNKNOWN}
        source={memoryRows(grouping === "group" ? job.groups : job.parallelisms)}
        columns={COLUMNS}
        sort="total_ns"
        maxRows={10}
      />
    </section>
  );
}

export function PipelineCard({ pipeline }: { pipeline: Pipeline }) {
  const { stages, bubble_share, of_steps, is_inferred } = pipeline;
  const columns: Column<StageRow>[] = [
    { key: "stage", label: "Stage", kind: "count" },
    { key: "ranks", label: "Ranks", kind: "text" },
    { key: "step_ns", label: of_steps ? "Mean step" : "Duration", kind: "time" },
    {
      key: "bubble_ns",
      label: "Bubble",
      kind: "time",
      help: "It computes nothing while it sends to or receives from another stage, or waits for one in a collective.",
    },
    { key: "bubble_share", label: "Share", kind: "share" },
  ];
  const table = { label: "Pipeline stages", rows: stages, columns };
  const basis = is_inferred ? ", with stages inferred from sends and receives" : "";
  return (
    <Card
      title="Pipeline"
      note={`A bubble of ${formatPercent(bubble_share)}${basis}`}
      actions={<PlainExport {...table} />}
    >
      <PlainTable {...table} />
    </Card>
  );
}
