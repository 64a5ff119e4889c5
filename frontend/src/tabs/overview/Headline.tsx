import { extentName } from "../../api/stepMark";
import type { DeviceUse, GraphTimes, Overview } from "../../api/types";
import { StatTile, Tiles } from "../../components/Card";
import { formatPercent, formatTime, plural } from "../../format/numbers";
import { MfuTile } from "./Mfu";
import { meanStep } from "./StepBreakdown";
import type { SectionProps } from "./section";

function StepTiles({
  overview: { typical, steps, device, steps_inferred, step_classes },
}: {
  overview: Overview;
}) {
  if (!typical) return null;
  const { basis, duration_ns, breakdown_ns } = typical;
  const whole =
    basis === "steps" ? "step" : typical.is_window ? "window" : device ? "span" : "trace";
  const share = (label: string, time: number, help: string) => (
    <StatTile
      label={label}
      value={time ? time / duration_ns : null}
      kind="share"
      note={`${formatTime(time)} of the ${whole}`}
      help={help}
    />
  );
  const like = steps.filter((step) => [null, step.step_class].includes(typical.step_class));
  const left = like.length - typical.steps;
  const isBlend = !typical.step_class && step_classes.length > 1;
  const span = typical.is_window ? "Window" : device ? "Device's active span" : "Whole trace";
  const times = like
    .filter((step) => !left || !step.flaw)
    .map((step) => step.duration_ns)
    .sort((a, b) => a - b);
  return (
    <>
      <StatTile
        label={[span, "Step"][typical.steps] ?? meanStep(typical)}
        value={duration_ns}
        kind="time"
        note={
          [
            typical.is_window ? "without a whole step" : "there are no steps",
            `the only whole ${typical.step_class ?? ""} one`,
          ][typical.steps] ??
          `of ${plural(typical.steps, steps_inferred ? "inferred step" : "step")}${isBlend ? " of all classes" : ""}`
        }
        help={left ? `Without ${plural(left, "step")} that the warnings name.` : "Start to end."}
      />
      <StatTile
        label="Median step"
        value={typical.steps > 2 && !isBlend ? typical.median_ns : null}
        kind="time"
        note={`${formatTime(times[0])} to ${formatTime(times.at(-1))}`}
        help="Half of the steps are shorter. One slow step does not move it."
      />
      {!device &&
        share("Host operators", breakdown_ns.host, "Time in operators, outside data loading.")}
      {share(
        "Data loading",
        breakdown_ns.dataloader,
        "Time in the DataLoader while no device work runs.",
      )}
      {share(
        "Communication",
        breakdown_ns.communication,
        "Time in collectives that no other device work hides.",
      )}
    </>
  );
}

function DeviceTiles({ device, hasSteps }: { device: DeviceUse; hasSteps: boolean }) {
  const { devices, total_ns, unattributed_ns } = device;
  const where = `in the ${extentName()}`;
  const window = hasSteps
    ? "step time"
    : "the device's active span, from its first work to its last,";
  return (
    <>
      <StatTile
        label="Device utilization"
        value={device.utilization}
        kind="share"
        note={devices.length > 1 ? `mean of ${devices.length} devices` : devices[0]?.device.name}
        help={`The part of ${window} in which a kernel or a copy runs on the device.`}
      />
      <StatTile
        label="Device time"
        value={total_ns}
        kind="time"
        note={
          unattributed_ns
            ? `${where}, ${formatPercent(unattributed_ns / total_ns)} unattributed`
            : where
        }
        help="All kernels and copies there, added up. Unattributed work has no operator."
      />
    </>
  );
}

function GraphTiles({ graph }: { graph: GraphTimes }) {
  const pass = (label: string, whole: number | null, sum: number | null) => (
    <StatTile
      label={whole === null ? `${label}, sum of functions` : label}
      value={whole ?? sum}
      kind="time"
      note={whole !== null && sum !== null && `functions add up to ${formatTime(sum)}`}
      help="Functions are timed alone, so their sum need not equal the time of the whole graph."
    />
  );
  return (
    <>
      <StatTile
        label="Training step"
        value={graph.training_ns}
        kind="time"
        note={plural(graph.functions.length, "function")}
        help="Forward, backward and the solver's update, timed together."
      />
      {pass("Forward", graph.forward_ns, graph.functions_forward_ns)}
      {pass("Backward", graph.backward_ns, graph.functions_backward_ns)}
    </>
  );
}

export function Headline({ overview, profile }: SectionProps) {
  const { headline, device, graph, steps } = overview;
  return (
    <>
      <h1 class="headline">{headline}</h1>
      <Tiles>
        <StepTiles overview={overview} />
        {device && <DeviceTiles device={device} hasSteps={steps.length > 0} />}
        <MfuTile overview={overview} profile={profile} />
        {graph && <GraphTiles graph={graph} />}
      </Tiles>
    </>
  );
}
