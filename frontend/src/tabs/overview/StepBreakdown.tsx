import { useMemo } from "preact/hooks";
import type { Breakdown, Step, Typical } from "../../api/types";
import { type Part, RankedBars, StackedBar } from "../../components/Bars";
import { Card } from "../../components/Card";
import { ColumnChart } from "../../components/ColumnChart";
import { CodeBlock } from "../../components/Copy";
import { Segmented } from "../../components/Segmented";
import { StepMark } from "../../components/StepMark";
import { WindowLink } from "../../components/TraceLink";
import { type Column, memoryRows, Table } from "../../components/table";
import { CATEGORIES } from "../../format/categories";
import { formatTime } from "../../format/numbers";
import { useUrlChoice, useUrlState } from "../../state/url";
import type { SectionProps } from "./section";

const FLAWS: Record<NonNullable<Step["flaw"]>, string> = {
  "cut-off": "cut off",
  "kernels-missing": "kernels missing",
  "profiler-pause": "profiler pause",
  "warm-up": "warm-up",
};

export const meanStep = ({ step_class }: Typical) =>
  `Mean ${step_class ? `${step_class} ` : ""}step`;

export const stepTitle = ({ name, flaw }: Step) => (flaw ? `${name} (${FLAWS[flaw]})` : name);

export const partsOf = (breakdown: Breakdown): Part[] =>
  CATEGORIES.map(({ key, label, help }) => ({ label, help, color: key, value: breakdown[key] }));

function PartBars({ breakdown, whole }: { breakdown: Breakdown; whole: number }) {
  const parts = partsOf(breakdown).filter((part) => part.value > 0);
  const items = [...parts]
    .sort((a, b) => b.value - a.value)
    .map((part) => ({
      name: part.label,
      help: part.help,
      parts: [part],
      share: part.value / whole,
    }));
  return (
    <div class="part-bars">
      <StackedBar parts={parts} />
      <RankedBars items={items} swatches />
    </div>
  );
}

function StepTable({ steps }: { steps: Step[] }) {
  const rows = useMemo(
    () => steps.map(({ breakdown_ns, ...step }) => ({ ...step, ...breakdown_ns })),
    [steps],
  );
  const columns: Column<(typeof rows)[number]>[] = [
    {
      key: "name",
      label: "Step",
      kind: "text",
      width: 130,
      help: "Opens the step in the Trace tab.",
      render: (row) => <WindowLink of={row}>{row.name}</WindowLink>,
    },
    { key: "step_class", label: "Class", kind: "text", width: 90 },
    { key: "batch_size", label: "Batch", kind: "count" },
    { key: "tokens", label: "Tokens", kind: "count" },
    { key: "duration_ns", label: "Duration", kind: "time", bar: "other" },
    ...CATEGORIES.map(({ key, label, help }) => ({
      ...({ key, label, help, kind: "time" } as const),
      hidden: rows.every((row) => !row[key]),
    })),
    {
      key: "flaw",
      label: "Left out",
      kind: "text",
      width: 110,
      hidden: !rows.some((row) => row.flaw),
      help: "Why the mean and the findings leave the step out, unless that would leave none.",
      render: ({ flaw }) => flaw && FLAWS[flaw],
    },
  ];
  return (
    <Table
      label="Steps"
      id="overview.steps"
      source={memoryRows(rows)}
      columns={columns}
      maxRows={10}
    />
  );
}

/** `ProfilerStep#12` is "#12" on an axis. Steps without a number of their own are counted. */
export const axisLabel = (step: Step, index: number) =>
  /#\d+$/.exec(step.name)?.[0] ?? `${index + 1}`;

const DISPLAY_OPTIONS = [
  { value: "chart", label: "Chart" },
  { value: "table", label: "Table" },
] as const;

export function StepBreakdown({ overview }: SectionProps) {
  const { steps, typical, step_mark, device } = overview;
  const [form, setForm] = useUrlChoice("overview.steps", ["chart", "table"]);
  const [chosen, setChosen] = useUrlState("overview.step", "", "replace");
  const columns = useMemo(
    () =>
      steps.map((step, index) => ({
        label: axisLabel(step, index),
        title: stepTitle(step),
        parts: partsOf(step.breakdown_ns),
        faint: step.flaw !== null,
      })),
    [steps],
  );
  if (!typical?.duration_ns) return null;

  const mark = (
    <StepMark
      mark={step_mark}
      label={overview.steps_inferred ? "Steps inferred from" : undefined}
    />
  );
  if (steps.length < 2) {
    const [only] = steps;
    const note = only ? (
      <WindowLink of={only}>{only.name}</WindowLink>
    ) : typical.is_window ? (
      "The window"
    ) : (
      `${device ? "The device's active span" : "The whole trace"}, since there are no steps`
    );
    return (
      <Card title="Where the time goes" note={note} actions={mark}>
        <PartBars breakdown={typical.breakdown_ns} whole={typical.duration_ns} />
        {!steps.length && !typical.is_window && (
          <details class="step-hint">
            <summary>How to mark steps</summary>
            <CodeBlock code="profiler.step()  # after each iteration, in torch.profiler.profile(schedule=…)" />
            <p class="muted">
              With any other profiler, put a range around each iteration and name it as the step
              mark.
            </p>
          </details>
        )}
      </Card>
    );
  }

  const step = chosen ? steps[Number(chosen)] : undefined;
  const shown = step ?? typical;
  const actions = (
    <>
      {mark}
      <Segmented label="Show steps as" options={DISPLAY_OPTIONS} value={form} onChange={setForm} />
    </>
  );
  return (
    <Card title="Where the time goes" actions={actions} flush={form === "table"}>
      {form === "table" ? (
        <StepTable steps={steps} />
      ) : (
        <div class="step-breakdown">
          <div>
            <h3 class="row">
              <span class="ellipsis">{step ? stepTitle(step) : meanStep(typical)}</span>
              <span class="muted grow">{formatTime(shown.duration_ns)}</span>
              {step && <WindowLink of={step}>In trace</WindowLink>}
              {step && (
                <button type="button" class="text-button" onClick={() => setChosen(null)}>
                  Show the mean
                </button>
              )}
            </h3>
            <PartBars breakdown={shown.breakdown_ns} whole={shown.duration_ns} />
          </div>
          <ColumnChart
            label="Time of each step"
            noun="step"
            columns={columns}
            selected={step && Number(chosen)}
            onSelect={(index) => setChosen(String(index) === chosen ? null : String(index))}
          />
        </div>
      )}
    </Card>
  );
}
