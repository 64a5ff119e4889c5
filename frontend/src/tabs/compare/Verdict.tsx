import type { ComparedSide, Comparison } from "../../api/types";
import { Explained, tip } from "../../components/Tooltip";
import { formatTime, plural, QUANTITIES, ticks } from "../../format/numbers";
import { formatRatio } from "./signed";

const MAX_DOTS = 300;
const RATIO_HELP =
  "The candidate's time over the baseline's. The interval holds the factors that a rank test " +
  "does not rule out at 95%. The verdict is unclear when it holds 1.";

/** Evenly spaced in sorted order, so that the dots keep the spread and both extremes. */
function downsampled(steps: ComparedSide["steps"]): ComparedSide["steps"] {
  if (steps.length <= MAX_DOTS) return steps;
  const sorted = [...steps].sort((a, b) => a.duration_ns - b.duration_ns);
  const stride = (sorted.length - 1) / (MAX_DOTS - 1);
  return Array.from({ length: MAX_DOTS }, (_, at) => sorted[Math.round(at * stride)] ?? []).flat();
}

function SideRow({ title, side, end }: { title: string; side: ComparedSide; end: number }) {
  const at = (ns: number) => `${(100 * ns) / end}%`;
  const steps = side.basis === "step" ? side.steps : [];
  const facts = [
    side.basis_name,
    side.steps.length && plural(side.steps.length, side.steps_inferred ? "inferred step" : "step"),
    ...side.hardware,
    side.pooling,
  ];
  const exact = QUANTITIES.time.exact(side.time_ns);
  return (
    <div class="compare-side">
      <span class="muted">{title}</span>
      <strong tabIndex={0} {...tip(<Explained title={exact} help={side.basis_name} />)}>
        {formatTime(side.time_ns)}
      </strong>
      <div class="compare-track">
        <span class="compare-level" style={{ width: at(side.time_ns ?? 0) }} />
        {downsampled(steps).map((step, index) => (
          <span
            key={index}
            class={step.slow ? "compare-dot slow" : "compare-dot"}
            style={{ left: at(step.duration_ns) }}
            {...tip(`${step.name}: ${formatTime(step.duration_ns)}${step.slow ? ", slow" : ""}`)}
          />
        ))}
      </div>
      <span class="compare-facts muted">{facts.filter(Boolean).join(" · ")}</span>
    </div>
  );
}

function Ratio({ ratio, interval, verdict }: Comparison & { ratio: number }) {
  return (
    <div
      class="compare-ratio"
      tabIndex={0}
      {...tip(<Explained title={QUANTITIES.number.exact(ratio)} help={RATIO_HELP} />)}
    >
      <span class={`compare-${verdict}`}>
        <span class="compare-word">{verdict}</span>
        <strong>{formatRatio(ratio)}</strong> the time
      </span>
      <span class="muted">
        {interval ? `95%: ${interval.map(formatRatio).join(" to ")}` : "noise unknown"}
      </span>
    </div>
  );
}

export function Verdict({ result }: { result: Comparison }) {
  const { baseline, candidate, ratio, undecided } = result;
  const longest = [baseline, candidate]
    .flatMap((side) => [
      side.time_ns ?? 0,
      ...(side.basis === "step" ? side.steps.map((step) => step.duration_ns) : []),
    ])
    .reduce((a, b) => Math.max(a, b), 0);
  const end = ticks(longest).at(-1) ?? 1;
  return (
    <section class="card compare-verdict" aria-label="Verdict">
      <h2>{result.headline}</h2>
      {!undecided && <p class="muted">{result.noise}</p>}
      {ratio !== null && (
        <div class="compare-evidence">
          {!undecided && <Ratio {...result} ratio={ratio} />}
          <div class="grow">
            <SideRow title="Baseline" side={baseline} end={end} />
            <SideRow title="Candidate" side={candidate} end={end} />
          </div>
        </div>
      )}
    </section>
  );
}
