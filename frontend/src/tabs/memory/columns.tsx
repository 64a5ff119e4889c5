import type { Allocation, MemoryRow, OutOfMemory, PeakHolder } from "../../api/types";
import { EventLink } from "../../components/TraceLink";
import type { Column } from "../../components/table";
import { MISSING } from "../../format/numbers";
import { formatInstant } from "../../timeline/range";

const OPERATOR_HELP =
  "The operator that wanted the memory, such as aten::conv2d, rather than the aten::empty inside it.";

/** In a narrow cell the start of the path is cut, since its last name tells modules apart. */
function ModulePath({ path }: { path: string | null }) {
  if (path === null) return <span class="muted">{MISSING}</span>;
  const cut = path.lastIndexOf("/") + 1;
  return (
    <span class="memory-path">
      <span class="ellipsis muted">{path.slice(0, cut)}</span>
      <span class="ellipsis">{path.slice(cut)}</span>
    </span>
  );
}

const moduleColumn = <Row extends { module: string | null }>(): Column<Row> => ({
  key: "module",
  label: "Module",
  kind: "text",
  width: 200,
  render: (row) => <ModulePath path={row.module} />,
});

const traceColumn = <Row extends { event: number | null }>(help: string): Column<Row> => ({
  key: "event",
  label: "In trace",
  kind: "text",
  width: 72,
  help,
  render: ({ event }) => event !== null && <EventLink event={event}>Show</EventLink>,
});

function moment<Row>(key: keyof Row & string, label: string): Column<Row> {
  const render = (row: Row) =>
    row[key] === null ? MISSING : formatInstant(Number(row[key]), 1000);
  return { key, label, kind: "time", width: 104, help: "Since the start of the trace.", render };
}

export const holderColumns = (by: "Operator" | "Module"): Column<PeakHolder>[] => [
  {
    key: "name",
    label: by,
    kind: "name",
    width: 190,
    ...(by === "Operator"
      ? { help: OPERATOR_HELP }
      : { help: "The innermost module.", render: (row) => <ModulePath path={row.name} /> }),
  },
  {
    key: "size_bytes",
    label: "Alive",
    kind: "bytes",
    bar: "device",
    help: "What it allocated that had not been released at the peak.",
  },
  { key: "share", label: "Share", kind: "share" },
  { key: "allocations", label: "Allocations", kind: "count", hidden: true },
  traceColumn("The call that made the largest of them, in the Trace tab."),
];

export const OPERATOR_COLUMNS: Column<MemoryRow>[] = [
  { key: "name", label: "Operator", kind: "name" },
  { key: "calls", label: "Calls", kind: "count" },
  { key: "allocations", label: "Allocations", kind: "count" },
  {
    key: "allocated_bytes",
    label: "Allocated",
    kind: "bytes",
    bar: "device",
    help: "All that it and the operators inside it allocated, whether released later or not.",
  },
  {
    key: "self_allocated_bytes",
    label: "Self allocated",
    kind: "bytes",
    help: "Allocated, without the operators inside it.",
  },
  {
    key: "net_bytes",
    label: "Net",
    kind: "bytes",
    width: 90,
    help: "Allocated less released while it ran. key_averages() calls this its memory usage.",
  },
  {
    key: "self_net_bytes",
    label: "Self net",
    kind: "bytes",
    width: 90,
    help: "Net, without the operators inside it.",
  },
  {
    key: "largest_bytes",
    label: "Largest",
    kind: "bytes",
    width: 90,
    help: "Its largest single allocation.",
  },
  traceColumn("The call that made its largest allocation, in the Trace tab."),
];

export const ALLOCATION_COLUMNS: Column<Allocation>[] = [
  { key: "name", label: "Operator", kind: "name", width: 190, help: OPERATOR_HELP },
  moduleColumn(),
  { key: "size_bytes", label: "Size", kind: "bytes", bar: "device" },
  moment("start_ns", "Allocated at"),
  {
    ...moment<Allocation>("end_ns", "Released at"),
    help: "Since the start of the trace. “Not yet” is still alive when the recording ends. “Unseen” was released, since its address is used again, but the trace does not say when.",
    render: ({ end_ns, fate }) =>
      end_ns === null ? (
        <span class="muted">{fate === "never released" ? "Not yet" : "Unseen"}</span>
      ) : (
        formatInstant(end_ns, 1000)
      ),
  },
  { key: "lifetime_ns", label: "Lifetime", kind: "time", bar: "other" },
  { key: "fate", label: "Fate", kind: "text", hidden: true },
  traceColumn("The call that made it, in the Trace tab."),
];

export const FAILURE_COLUMNS: Column<OutOfMemory>[] = [
  { key: "operator", label: "Operator", kind: "name", help: OPERATOR_HELP },
  moduleColumn(),
  moment("time_ns", "Time"),
  { key: "requested_bytes", label: "Requested", kind: "bytes", bar: "bad" },
  { key: "allocated_bytes", label: "Allocated then", kind: "bytes" },
  {
    key: "reserved_bytes",
    label: "Reserved then",
    kind: "bytes",
    help: "Far more reserved than allocated points to fragmentation.",
  },
  traceColumn("The call that failed, in the Trace tab."),
];
