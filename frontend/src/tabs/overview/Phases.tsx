import { useMemo } from "preact/hooks";
import { extentName } from "../../api/stepMark";
import type { PhaseRow, Phases as Result, StepPhase } from "../../api/types";
import { useView } from "../../api/useView";
import { type Part, RankedBars, StackedBar } from "../../components/Bars";
import { Card, InlineStat } from "../../components/Card";
import { ColumnChart } from "../../components/ColumnChart";
import { announce } from "../../components/Copy";
import { Segmented } from "../../components/Segmented";
import { Loaded } from "../../components/States";
import { openTab } from "../../components/TabLink";
import { PHASES, type Phase } from "../../format/phases";
import { offersView } from "../../state/offer";
import { useUrlChoice } from "../../state/url";
import { axisLabel, stepTitle } from "./StepBreakdown";
import type { SectionProps } from "./section";

const SIDES = [
  { value: "host", label: "Host", note: "time in each phase" },
  { value: "device", label: "Device", note: "work that each phase launched" },
] as const;
type Side = (typeof SIDES)[number];

const partOf = (phase: Phase, times: PhaseRow | StepPhase, side: Side): Part => ({
  ...PHASES[phase],
  value: times[`${side.value}_ns`] ?? 0,
});

function PhaseBars({ rows, side }: { rows: PhaseRow[]; side: Side }) {
  const used = rows.filter((row) => row[`${side.value}_ns`]);
  const items = used.map((row) => ({
    name: PHASES[row.name].label,
    help: PHASES[row.name].help,
    parts: [partOf(row.name, row, side)],
    share: row[`${side.value}_share`],
    link: offersView("operators", { phase: row.name })
      ? { tab: "operator", state: { phase: row.name } }
      : undefined,
  }));
  return (
    <div class="part-bars">
      <h3>
        {side.label} <span class="muted">{side.note}</span>
      </h3>
      <StackedBar parts={items.flatMap(({ parts }) => parts)} />
      <RankedBars items={items} swatches />
    </div>
  );
}

function openStep(step: string | undefined): void {
  if (offersView("operators", { step })) openTab({ tab: "operator", state: { step } });
  else announce("This report does not hold that step's operators.");
}

function PhaseCard({ phases, overview }: { phases: Result } & Pick<SectionProps, "overview">) {
  const sides = SIDES.filter(({ value }) => phases.rows[0]?.[`${value}_ns`] !== null);
  const [chosen, setChosen] = useUrlChoice(
    "overview.phases",
    sides.map(({ value }) => value),
  );
  const side = sides.find(({ value }) => value === chosen) ?? SIDES[0];
  const columns = useMemo(() => {
    const perStep = phases.rows.length;
    return overview.steps.map((step, index) => ({
      label: axisLabel(step, index),
      title: `${stepTitle(step)} · ${side.label}`,
      faint: step.flaw !== null,
      parts: phases.steps
        .slice(index * perStep, (index + 1) * perStep)
        .map((times) => partOf(times.phase, times, side)),
    }));
  }, [phases, overview, side]);
  const hasChart = columns.length > 1;
  return (
    <Card
      title="Phases"
      note={[`of the ${extentName()}`, "of the step"][columns.length] ?? "of the mean step"}
      actions={
        hasChart && (
          <Segmented
            label="Each step on"
            showLabel
            options={sides}
            value={chosen}
            onChange={setChosen}
          />
        )
      }
    >
      <div class={hasChart ? "step-breakdown" : undefined}>
        <div class={hasChart ? "stack overview-phases" : "columns overview-phases"}>
          {sides.map((one) => (
            <PhaseBars key={one.value} rows={phases.rows} side={one} />
          ))}
          <InlineStat
            label="Device work without a phase"
            value={phases.unplaced_device_ns || null}
            kind="time"
            note="in the whole trace"
            help="Its launch was not recorded, mostly because that came before recording began."
          />
        </div>
        {hasChart && (
          <ColumnChart
            label="Phases of each step"
            noun="step"
            columns={columns}
            onSelect={(index) => openStep(overview.steps[index]?.name)}
          />
        )}
      </div>
    </Card>
  );
}

export function Phases({ overview }: SectionProps) {
  return (
    <Loaded from={useView("phases", overview.typical && {})} optional>
      {(phases) => <PhaseCard phases={phases} overview={overview} />}
    </Loaded>
  );
}
