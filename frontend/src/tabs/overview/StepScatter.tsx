import type { Step } from "../../api/types";
import { Legend } from "../../components/Bars";
import { Segmented } from "../../components/Segmented";
import { openTab } from "../../components/TabLink";
import { tip } from "../../components/Tooltip";
import { useSize } from "../../components/useSize";
import { type Color, cssColor } from "../../format/categories";
import { formatCount, formatTime, plural, ticks } from "../../format/numbers";
import { offersTab } from "../../state/offer";
import { useUrlChoice } from "../../state/url";
import { stepTitle } from "./StepBreakdown";
import "../../components/scatter.css";

const AXES = [
  { value: "tokens", label: "Tokens" },
  { value: "batch_size", label: "Batch size" },
] as const;
const COLORS: readonly Color[] = ["backward", "forward", "communication", "host", "dataloader"];
const [LEFT, RIGHT, TOP, BOTTOM, HEIGHT] = [60, 24, 10, 22, 220];

function open({ start_ns, duration_ns }: Step): void {
  if (offersTab("trace")) {
    openTab({ tab: "trace", state: { from: `${start_ns}`, to: `${start_ns + duration_ns}` } });
  }
}

/** Step time against tokens or batch size. The table of steps holds the same, for the keyboard. */
export function StepScatter({ steps, classes }: { steps: Step[]; classes: string[] }) {
  const [box, { width }] = useSize<HTMLDivElement>();
  const varying = AXES.filter(
    ({ value }) => new Set(steps.flatMap((s) => s[value] ?? [])).size > 1,
  );
  const [axis, setAxis] = useUrlChoice(
    "overview.against",
    varying.map(({ value }) => value),
  );
  if (!varying.length) return <div ref={box} />;

  const points = steps.filter((step) => step[axis] !== null);
  const top = (value: (step: Step) => number) =>
    ticks(points.reduce((most, step) => Math.max(most, value(step)), 0));
  const [sizes, times] = [top((step) => step[axis] ?? 0), top((step) => step.duration_ns)];
  const x = (size: number) => LEFT + (size / (sizes.at(-1) ?? 1)) * (width - LEFT - RIGHT);
  const y = (time: number) =>
    HEIGHT - BOTTOM - (time / (times.at(-1) ?? 1)) * (HEIGHT - BOTTOM - TOP);
  const colorOf = (name: string | null) => COLORS[classes.indexOf(name ?? "")] ?? "other";
  // Thousands of decode steps fall on a few pixels.
  const place = (step: Step) =>
    `${step.step_class} ${Math.round(x(step[axis] ?? 0))} ${Math.round(y(step.duration_ns))}`;
  const dots = new Map(points.map((step) => [place(step), step]));
  const shown = classes.filter((name) => points.some((step) => step.step_class === name));
  const label = `Step time against ${axis === "tokens" ? "tokens" : "batch size"}`;

  return (
    <div ref={box} class="scatter">
      <div class="row">
        <h3>{label}</h3>
        <Legend items={shown.map((name) => ({ label: name, color: colorOf(name) }))} />
        <span class="grow" />
        <Segmented label="Against" options={varying} value={axis} onChange={setAxis} />
      </div>
      <svg width="100%" height={HEIGHT} role="img" aria-label={label}>
        {times.map((level) => (
          <g key={level} transform={`translate(0 ${Math.round(y(level)) + 0.5})`}>
            <line x1={LEFT} x2={Math.max(width - RIGHT, LEFT)} />
            <text x={LEFT - 8} dy="0.32em" text-anchor="end">
              {formatTime(level).replace(/\.0+(?= )/, "")}
            </text>
          </g>
        ))}
        {sizes.filter(Number.isInteger).map((size) => (
          <text key={size} x={x(size)} y={HEIGHT - 5} text-anchor="middle">
            {formatCount(size)}
          </text>
        ))}
        {[...dots].map(([key, step]) => (
          // biome-ignore lint/a11y/noStaticElementInteractions: the table offers the same by keyboard.
          <circle
            key={key}
            cx={x(step[axis] ?? 0)}
            cy={y(step.duration_ns)}
            r={4}
            fill={cssColor(colorOf(step.step_class))}
            onClick={() => open(step)}
            {...tip(() => (
              <>
                <strong>{stepTitle(step)}</strong>
                <p>
                  {formatTime(step.duration_ns)}
                  {step.tokens !== null && `, ${plural(step.tokens, "token")}`}
                  {step.batch_size !== null && `, a batch of ${formatCount(step.batch_size)}`}
                </p>
              </>
            ))}
          />
        ))}
      </svg>
    </div>
  );
}
