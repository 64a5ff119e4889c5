import type { WhatIf } from "../../api/types";
import { useView } from "../../api/useView";
import { Card } from "../../components/Card";
import { Prose } from "../../components/Prose";
import { Loaded } from "../../components/States";
import { Explained, tip } from "../../components/Tooltip";
import { useSize } from "../../components/useSize";
import { formatTime, ticks } from "../../format/numbers";
import { type Change, speedOf, textOf } from "./changes";

const HEIGHT = 210;
const [LEFT, RIGHT, TOP, BOTTOM] = [60, 44, 8, 24];
const FACTORS = [0, 0.5, 1, 2];

interface ChartProps {
  result: WhatIf;
  factor: number;
  /** Undefined until the prediction for that factor has come. */
  predicted?: number | null;
}

function Chart({ result: { curve, measured_ns, gain_stops_at }, factor, predicted }: ChartProps) {
  const [box, { width }] = useSize<HTMLDivElement>();
  const times = ticks(Math.max(measured_ns ?? 0, ...curve.map((point) => point.predicted_ns)));
  const x = (at: number) => LEFT + (at / 2) * Math.max(width - LEFT - RIGHT, 0);
  const y = (time: number) => TOP + (1 - time / (times.at(-1) ?? 1)) * (HEIGHT - TOP - BOTTOM);
  return (
    <div ref={box}>
      <svg class="whatif-curve" height={HEIGHT} role="img" aria-label="Predicted time by speed">
        {gain_stops_at !== null && (
          <rect x={x(0)} y={TOP} width={x(gain_stops_at) - x(0)} height={y(0) - TOP} />
        )}
        {times.map((time) => (
          <g key={time}>
            <line x1={x(0)} x2={x(2)} y1={y(time)} y2={y(time)} />
            <text x={LEFT - 8} y={y(time) + 4} text-anchor="end">
              {formatTime(time)}
            </text>
          </g>
        ))}
        {FACTORS.map((at) => (
          <text key={at} x={x(at)} y={HEIGHT - 6} text-anchor="middle">
            {speedOf(at)}
          </text>
        ))}
        <polyline points={curve.map((at) => `${x(at.factor)},${y(at.predicted_ns)}`).join(" ")} />
        {curve.map(({ factor, predicted_ns }) => (
          <circle
            key={factor}
            cx={x(factor)}
            cy={y(predicted_ns)}
            r={3}
            {...tip(<Explained title={formatTime(predicted_ns)} help={speedOf(factor)} />)}
          />
        ))}
        {predicted != null && factor <= 2 && (
          <circle class="whatif-now" cx={x(factor)} cy={y(predicted)} r={6} />
        )}
      </svg>
    </div>
  );
}

function verdictOf({ curve, gain_stops_at }: WhatIf): string {
  const least = formatTime(curve[0]?.predicted_ns);
  if (gain_stops_at === null) return `The gain goes on all the way, down to ${least}.`;
  if (gain_stops_at === 1) return "Making this faster gains nothing: something else sets the pace.";
  return `The gain all but stops at ${speedOf(gain_stops_at)}. With no time at all it is ${least}.`;
}

interface Props {
  varied: Change;
  changes: Change[];
  predicted?: number | null;
}

export function Curve({ varied, changes, predicted }: Props) {
  // With a fixed factor, so that moving its slider asks for no new curve.
  const curve = textOf({ ...varied, factor: 1 });
  const others = changes.filter(({ key }) => key !== varied.key).map(textOf);
  const answer = useView("whatif", { change: [curve, ...others], curve });
  const subject = answer.data?.rows[0]?.subject;
  return (
    <Card title="Where the gain stops" note={subject && <Prose text={subject} />}>
      <Loaded from={answer}>
        {(result) => (
          <>
            <p>{verdictOf(result)}</p>
            <Chart
              result={result}
              factor={varied.factor ?? 1}
              predicted={answer.stale ? undefined : predicted}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
