import type { ComparedClass } from "../../api/types";
import { Card } from "../../components/Card";
import type { Column } from "../../components/table";
import { PlainExport, PlainTable } from "../../components/table/PlainTable";
import { formatRatio } from "./signed";

const COLUMNS: Column<ComparedClass>[] = [
  { key: "name", label: "Class", kind: "text" },
  { key: "baseline_ns", label: "Baseline", kind: "time" },
  { key: "candidate_ns", label: "Candidate", kind: "time" },
  { key: "baseline_tokens", label: "Baseline's tokens", kind: "number" },
  { key: "candidate_tokens", label: "Candidate's tokens", kind: "number" },
  {
    key: "ratio",
    label: "Ratio",
    kind: "number",
    render: ({ ratio }) => ratio && formatRatio(ratio),
  },
  {
    key: "verdict",
    label: "Verdict",
    kind: "text",
    render: ({ verdict }) => <span class={`compare-${verdict}`}>{verdict}</span>,
  },
];

export function Classes({ rows }: { rows: ComparedClass[] }) {
  if (!rows.length) return null;
  const table = { label: "The median step of each class", rows, columns: COLUMNS };
  const note = "A class whose tokens differ by more than a tenth gets no verdict.";
  return (
    <Card title={table.label} note={note} actions={<PlainExport {...table} />}>
      <PlainTable {...table} />
    </Card>
  );
}
