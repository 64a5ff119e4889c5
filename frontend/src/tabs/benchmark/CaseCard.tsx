import type { BenchmarkRow } from "../../api/types";
import { Card } from "../../components/Card";
import { TabLink } from "../../components/TabLink";
import { Explained, tip } from "../../components/Tooltip";
import { formatTime, plural, QUANTITIES } from "../../format/numbers";
import { conditionsOf, formatRatio, type TraceFinder } from "./cases";

function explanation({ statistic, samples, spread_ns, time_ns }: BenchmarkRow) {
  const of = samples === null ? "" : ` of ${plural(samples, "sample")}`;
  const spread =
    statistic === "mean"
      ? `One standard deviation is ${formatTime(spread_ns)}.`
      : `The middle half spans ${formatTime(spread_ns)}.`;
  const help = `The ${statistic}${of}. ${spread_ns === null ? "Its spread is unknown." : spread}`;
  return <Explained title={QUANTITIES.time.exact(time_ns)} help={help} />;
}

function Bar({ row, scale }: { row: BenchmarkRow; scale: number }) {
  const percent = (ns: number) => `${(100 * ns) / scale}%`;
  const { time_ns, backward_ns, low_ns, high_ns } = row;
  return (
    <div class="benchmark-bar">
      <span class="benchmark-forward" style={{ width: percent(time_ns - (backward_ns ?? 0)) }} />
      {backward_ns !== null && (
        <span class="benchmark-backward" style={{ width: percent(backward_ns) }} />
      )}
      {low_ns !== null && high_ns !== null && (
        <span
          class="benchmark-spread"
          style={{ left: percent(low_ns), width: percent(high_ns - low_ns) }}
        />
      )}
    </div>
  );
}

function Ratio({ row: { ratio, verdict } }: { row: BenchmarkRow }) {
  if (ratio === null) return null;
  if (verdict === "best") return <strong class="benchmark-best">best</strong>;
  if (verdict === "slower") return <>{formatRatio(ratio)}</>;
  const help = "Its spread overlaps the best variant's, so the order may be chance.";
  return (
    <span class="muted" tabIndex={0} {...tip(<Explained title="Within noise" help={help} />)}>
      ≈ {formatRatio(ratio)}
    </span>
  );
}

function DrillDownLink({
  row,
  best,
  find,
}: {
  row: BenchmarkRow;
  best?: BenchmarkRow;
  find: TraceFinder;
}) {
  const [baseline, candidate] = [find(best), find(row)];
  if (!candidate) return null;
  return baseline && baseline !== candidate ? (
    <TabLink tab="compare" profile={candidate} state={{ baseline, candidate }}>
      See why
    </TabLink>
  ) : (
    <TabLink tab="operator" profile={candidate}>
      Operators
    </TabLink>
  );
}

interface Props {
  rows: BenchmarkRow[];
  /** Whether the profile holds several benchmarks, so that each card must name its own. */
  named: boolean;
  find: TraceFinder;
}

export function CaseCard({ rows, named, find }: Props) {
  const first = rows[0];
  if (!first) return null;
  const best = rows.find((row) => row.verdict === "best");
  const scale = Math.max(1, ...rows.map((row) => Math.max(row.time_ns, row.high_ns ?? 0)));
  const hasBackward = rows.some((row) => row.backward_ns !== null);
  const title = [named && first.benchmark, first.size, first.passes].filter(Boolean).join(", ");
  return (
    <Card title={title || first.benchmark || "Statements"} note={conditionsOf(first)}>
      <table class="benchmark-case">
        <thead class="muted">
          <tr>
            <th class="benchmark-name">Variant</th>
            <td />
            <th>Time</th>
            <th>Ratio</th>
            {hasBackward && <th>Backward</th>}
            {rows.some(find) && <td class="benchmark-link" />}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              <th scope="row" class="benchmark-name">
                {row.name}
              </th>
              <td {...tip(explanation(row))}>
                <Bar row={row} scale={scale} />
              </td>
              <td>
                <span tabIndex={0} {...tip(explanation(row))}>
                  {formatTime(row.time_ns)}
                </span>
              </td>
              <td>
                <Ratio row={row} />
              </td>
              {hasBackward && <td>{formatTime(row.backward_ns)}</td>}
              {rows.some(find) && (
                <td>
                  <DrillDownLink row={row} best={best} find={find} />
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}
