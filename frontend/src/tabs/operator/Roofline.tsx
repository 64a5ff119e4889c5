import type { Efficiency, EfficiencyRow } from "../../api/types";
import { Legend } from "../../components/Bars";
import { tip } from "../../components/Tooltip";
import { useSize } from "../../components/useSize";
import { type Color, cssColor } from "../../format/categories";
import { formatLarge, formatNumber, formatPercent, formatTime } from "../../format/numbers";
import { formatBandwidth, formatRate } from "../../format/rates";
import { formatShapes } from "../../format/shapes";
import "../../components/scatter.css";

const KINDS: readonly { label: string; color: Color; sign: RegExp }[] = [
  { label: "Attention", color: "communication", sign: /attention/ },
  { label: "Convolution", color: "backward", sign: /conv/i },
  { label: "Matrix product", color: "kernel", sign: /./ },
];
const kindOf = (row: EfficiencyRow) => KINDS.find(({ sign }) => sign.test(row.name));

const [LEFT, RIGHT, TOP, BOTTOM, HEIGHT] = [84, 16, 10, 38, 290];

/** A logarithmic axis over whole decades that hold all the values. */
function logAxis(values: number[], from: number, to: number) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.2));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.2));
  return {
    least: 10 ** low,
    most: 10 ** high,
    decades: Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index)),
    at: (value: number) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

const round = (text: string) => text.replace(/\.0+(?= |$)/, "");

function PointTip({ row }: { row: EfficiencyRow }) {
  return (
    <>
      <strong>{row.name}</strong> <span class="muted">{row.precision}</span>
      {row.shapes && <p>{formatShapes(row.shapes)}</p>}
      <p>
        {formatRate(row.tflops)} at {formatNumber(row.flops_per_byte)} FLOPs per byte, for{" "}
        {formatTime(row.time_ns)}
      </p>
      {row.roof_share !== null && (
        <p class="muted">
          {formatPercent(row.roof_share)} of its roof{row.bound && `, which ${row.bound} sets`}
        </p>
      )}
    </>
  );
}

interface Props {
  /** Its rows are the longest first, so that small dots lie on top. */
  result: Efficiency;
  onOpen: (row: EfficiencyRow) => void;
}

/** Speed over arithmetic intensity. The table below holds the same rows, for the keyboard. */
export function Roofline({ result, onOpen }: Props) {
  const [box, { width }] = useSize<HTMLDivElement>();
  const points = result.rows.flatMap((row) =>
    row.flops_per_byte && row.tflops
      ? { row, intensity: row.flops_per_byte, rate: row.tflops }
      : [],
  );
  const { roofs, peak_bytes_per_second } = result;
  // TFLOP/s for each FLOP per byte.
  const slope = peak_bytes_per_second && peak_bytes_per_second / 1e12;
  const ridges = slope ? roofs.map(({ tflops }) => tflops / slope) : [];
  if (!points.length) {
    return (
      <div ref={box} class="muted">
        The plot needs bytes, and the types of these calls are not recorded.
      </div>
    );
  }

  const x = logAxis([...points.map((point) => point.intensity), ...ridges], LEFT, width - RIGHT);
  const rates = [...points.map((point) => point.rate), ...roofs.map((roof) => roof.tflops)];
  const y = logAxis(rates, HEIGHT - BOTTOM, TOP);
  const longest = Math.max(...points.map(({ row }) => row.time_ns));
  const highest = roofs.length ? Math.max(...roofs.map((roof) => roof.tflops)) : y.most;
  const slopeFrom = slope ? Math.max(x.least, y.least / slope) : 0;
  const slopeTo = slope ? Math.min(x.most, highest / slope) : 0;
  const kinds = KINDS.filter((kind) => points.some(({ row }) => kindOf(row) === kind));

  return (
    <div ref={box} class="scatter">
      <svg width="100%" height={HEIGHT} role="img" aria-label="Roofline plot">
        {y.decades.map((level) => (
          <g key={level} transform={`translate(0 ${Math.round(y.at(level)) + 0.5})`}>
            <line x1={LEFT} x2={x.at(x.most)} />
            <text x={LEFT - 8} dy="0.32em" text-anchor="end">
              {round(formatRate(level))}
            </text>
          </g>
        ))}
        {x.decades.map((level) => (
          <g key={level} transform={`translate(${Math.round(x.at(level)) + 0.5} 0)`}>
            <line y1={TOP} y2={HEIGHT - BOTTOM} />
            <text y={HEIGHT - BOTTOM + 15} text-anchor="middle">
              {level < 1 ? level.toPrecision(1) : round(formatLarge(level))}
            </text>
          </g>
        ))}
        <text x={(LEFT + width - RIGHT) / 2} y={HEIGHT - 5} text-anchor="middle">
          FLOPs per byte
        </text>
        {slope && slopeFrom < slopeTo && (
          <g class="operator-roof">
            <line
              x1={x.at(slopeFrom)}
              y1={y.at(slopeFrom * slope)}
              x2={x.at(slopeTo)}
              y2={y.at(slopeTo * slope)}
            />
            <text
              x={(x.at(slopeFrom) + x.at(slopeTo)) / 2 - 10}
              y={(y.at(slopeFrom * slope) + y.at(slopeTo * slope)) / 2 - 8}
              text-anchor="end"
            >
              {formatBandwidth(peak_bytes_per_second)}
            </text>
          </g>
        )}
        {[...new Set(roofs.map((roof) => roof.tflops))].map((peak) => (
          <g key={peak} class="operator-roof" transform={`translate(0 ${y.at(peak)})`}>
            <line x1={x.at(slope ? peak / slope : x.least)} x2={x.at(x.most)} />
            <text x={x.at(slope ? peak / slope : x.least) + 4} y={peak === highest ? -5 : 13}>
              {roofs.flatMap((roof) => (roof.tflops === peak && roof.precision) || []).join(", ")}{" "}
              {formatRate(peak)}
            </text>
          </g>
        ))}
        {points.map(({ row, intensity, rate }, index) => (
          // biome-ignore lint/a11y/noStaticElementInteractions: the table offers the same by keyboard.
          <circle
            key={index}
            cx={x.at(intensity)}
            cy={y.at(rate)}
            r={3.5 + 9 * Math.sqrt(row.time_ns / longest)}
            fill={cssColor(kindOf(row)?.color ?? "other")}
            onClick={() => onOpen(row)}
            {...tip(() => <PointTip row={row} />)}
          />
        ))}
      </svg>
      <div class="row">
        <Legend items={kinds} />
        <span class="muted">Larger dots take more time.</span>
      </div>
    </div>
  );
}
