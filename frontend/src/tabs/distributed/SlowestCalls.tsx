import type { Distributed, SlowestRow } from "../../api/types";
import { type Column, memoryRows, Table } from "../../components/table";
import { callOpener, WAITING_HELP } from "./rankRows";

const COLUMNS: Column<SlowestRow>[] = [
  { key: "name", label: "Collective", kind: "text", width: 116 },
  { key: "rank", label: "Rank", kind: "count" },
  { key: "worker", label: "Worker", kind: "name", width: 170 },
  { key: "step", label: "Step", kind: "name", width: 150 },
  { key: "size_bytes", label: "Size", kind: "bytes", width: 80 },
  { key: "duration_ns", label: "Duration", kind: "time", bar: "communication" },
  { key: "waiting_ns", label: "Waiting", kind: "time", help: WAITING_HELP },
  { key: "exposed_ns", label: "Exposed", kind: "time", help: "No compute kernel ran beside it." },
];

export function SlowestCalls({ job }: { job: Distributed }) {
  const open = callOpener((row: SlowestRow) => row.event);
  return (
    <section class="card" aria-label="Slowest calls">
      <Table
        label="Slowest calls"
        id="distributed.slowest"
        toolbar={<h3>Slowest calls</h3>}
        footer={open && "A row opens that call in Trace."}
        source={memoryRows(job.slowest)}
        columns={COLUMNS}
        sort="duration_ns"
        maxRows={10}
        onOpen={open}
      />
    </section>
  );
}
