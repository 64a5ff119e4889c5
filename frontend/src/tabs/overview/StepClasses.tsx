import type { StepClasses as Classes, ClassRow } from "../../api/types";
import { useView } from "../../api/useView";
import { Legend, PartList, StackedBar } from "../../components/Bars";
import { Card } from "../../components/Card";
import { Loaded } from "../../components/States";
import { tip } from "../../components/Tooltip";
import type { Column } from "../../components/table";
import { PlainExport, PlainTable } from "../../components/table/PlainTable";
import { formatPercent } from "../../format/numbers";
import { familyLabel } from "../kernel/Families";
import { partsOf } from "./StepBreakdown";
import { StepScatter } from "./StepScatter";
import type { SectionProps } from "./section";

const TOP_FAMILIES = 3;

type Row = ClassRow & { kernels: string | null };

const COLUMNS: Column<Row>[] = [
  { key: "name", label: "Class", kind: "text" },
  { key: "calls", label: "Steps", kind: "count" },
  { key: "median_ns", label: "Median", kind: "time" },
  { key: "p99_ns", label: "p99", kind: "time" },
  { key: "share", label: "Of the time", kind: "share" },
  { key: "tokens", label: "Tokens", kind: "count" },
  { key: "tokens_per_second", label: "Tokens/s", kind: "large" },
  {
    key: "mean_ns",
    label: "Mean step",
    kind: "time",
    render: ({ breakdown_ns }) => {
      const parts = partsOf(breakdown_ns).filter(({ value }) => value > 0);
      return (
        <span class="class-bar" tabIndex={0} {...tip(() => <PartList parts={parts} />)}>
          <StackedBar parts={parts} />
        </span>
      );
    },
  },
  { key: "kernels", label: "Kernel mix", kind: "text" },
];

function ClassCard({ result, overview }: { result: Classes } & Pick<SectionProps, "overview">) {
  const rows = result.rows.map((row) => {
    const mix = result.kernel_mix.filter(({ step_class }) => step_class === row.name);
    const top = mix
      .slice(0, TOP_FAMILIES)
      .map(({ family, share }) => `${familyLabel(family)} ${formatPercent(share)}`);
    return { ...row, kernels: top.join(", ") || null };
  });
  const table = { label: "Classes of steps", rows, columns: COLUMNS };
  const parts = rows.flatMap((row) => partsOf(row.breakdown_ns)).filter(({ value }) => value > 0);
  return (
    <Card title="Classes of steps" actions={<PlainExport {...table} />}>
      <div class="stack step-classes">
        <div class="class-table">
          <PlainTable {...table} />
        </div>
        <Legend items={[...new Map(parts.map((part) => [part.label, part])).values()]} />
        <StepScatter steps={overview.steps} classes={overview.step_classes} />
      </div>
    </Card>
  );
}

/** Where steps differ in what they do, or hold tokens. */
export function StepClasses({ overview }: SectionProps) {
  const applies = overview.step_classes.length > 1 || overview.steps.some((step) => step.tokens);
  return (
    <Loaded from={useView("steps", applies ? {} : null)} optional>
      {(result) => <ClassCard result={result} overview={overview} />}
    </Loaded>
  );
}
