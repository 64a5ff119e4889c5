import { extentName } from "../../api/stepMark";
import type { Distributed, RankRow } from "../../api/types";
import { Legend, RankedBars } from "../../components/Bars";
import { Card } from "../../components/Card";
import { openTab } from "../../components/TabLink";
import { type Column, memoryRows, Table } from "../../components/table";
import { isStraggler, profileOf, rankLabel, TIME_CATEGORIES, WAITING_HELP } from "./rankRows";

const RANKS_AT_EACH_END = 4;

const COLUMNS: Column<RankRow>[] = [
  { key: "rank", label: "Rank", kind: "count" },
  { key: "worker", label: "Worker", kind: "name", width: 170 },
  { key: "steps", label: "Steps", kind: "count" },
  { key: "step_ns", label: "Mean step", kind: "time", help: "Without cut-off or flawed steps." },
  ...TIME_CATEGORIES.map(({ key, label, color, help }) => ({
    key,
    label,
    help,
    kind: "time" as const,
    bar: color,
  })),
  { key: "waiting_ns", label: "Waiting", kind: "time", bar: "communication", help: WAITING_HELP },
];

export function RankBars({ job }: { job: Distributed }) {
  const rows = job.rows.map((row, index) => ({ ...row, ...job.typical_by_rank[index] }));
  const whole = job.typical?.of_steps ? "The mean step" : `The ${extentName("whole recording")}`;
  const isCut = rows.length > 2 * RANKS_AT_EACH_END;
  const byExposed = [...rows].sort(
    (a, b) => a.exposed_communication_ns - b.exposed_communication_ns,
  );
  const shown = isCut
    ? [...byExposed.slice(0, RANKS_AT_EACH_END), ...byExposed.slice(-RANKS_AT_EACH_END)]
    : rows;
  const uses = TIME_CATEGORIES.filter(({ key }) => shown.some((row) => row[key]));
  return (
    <Card
      title="Time by rank"
      note={isCut ? `${whole} of those with least and most exposed communication` : whole}
    >
      <div class="distributed-bars">
        <RankedBars
          items={shown.map((row) => ({
            name: rankLabel(row) + (isStraggler(job, row) ? ", straggler" : ""),
            help: `${whole} of ${row.worker}.`,
            parts: uses.map(({ key, label, color }) => ({ label, color, value: row[key] ?? 0 })),
            link: profileOf(row),
          }))}
        />
        <Legend items={uses} />
      </div>
    </Card>
  );
}

export function RankTable({ job }: { job: Distributed }) {
  return (
    <section class="card" aria-label="Ranks">
      <Table
        label="Ranks"
        id="distributed.ranks"
        toolbar={<h3>Ranks</h3>}
        footer={`Times cover the ${extentName("whole recording")}. A row opens that rank's profile.`}
        source={memoryRows(job.rows)}
        columns={COLUMNS}
        maxRows={12}
        onOpen={(row) => openTab(profileOf(row))}
      />
    </section>
  );
}
