import type { BenchmarkRow, ProfileInfo } from "../../api/types";
import { useView } from "../../api/useView";
import { TabLink } from "../../components/TabLink";
import { formatTime } from "../../format/numbers";
import { offersView } from "../../state/offer";
import { profiles } from "../../state/profiles";
import { folderOf, formatRatio, traceFinder } from "./cases";

interface Props {
  baseline: ProfileInfo[];
  candidate: ProfileInfo[];
}

function sentence(was: BenchmarkRow, now: BenchmarkRow): string {
  const times = `${formatTime(now.time_ns)} against ${formatTime(was.time_ns)}`;
  const verdicts = [was.verdict, now.verdict];
  const isClose = verdicts.includes("best") && verdicts.includes("unclear");
  // Not from the times, which are rounded and could differ in the last digit.
  const ratio = formatRatio((now.ratio ?? 1) / (was.ratio ?? 1));
  return `${now.name} takes ${ratio} as long as ${was.name} (${times})${isClose ? ", within noise" : ""}`;
}

function Measured({ benchmark, traces }: { benchmark: ProfileInfo; traces: ProfileInfo[] }) {
  const rows = useView("benchmarks", { profile: benchmark.id }).data?.rows ?? [];
  const find = traceFinder(benchmark, traces);
  const [was, now] = traces.map(({ id }) => rows.find((row) => find(row) === id));
  // Only the variants of one case did the same work.
  if (!was?.ratio || was.case !== now?.case || was === now) return null;
  return (
    <section class="card benchmark-verdict" aria-label="Benchmark's result">
      <h2>In the benchmark, {sentence(was, now)}.</h2>
      <p class="muted">
        Trust that ratio. Below are a few calls recorded under the profiler, whose overhead adds
        microseconds to every operator. They show where the time goes, but their ratio and verdict
        can differ.{" "}
        <TabLink tab="benchmark" profile={benchmark.id}>
          Open the benchmark
        </TabLink>
      </p>
    </section>
  );
}

/** What a benchmark measured without the profiler, if both sides are its traces. */
export function BenchmarkVerdict({ baseline, candidate }: Props) {
  // Of a run's traces, a comparison uses the last.
  const traces = [baseline, candidate].flatMap((side) => side.slice(-1));
  const above = profiles.value.filter(
    (info) =>
      info.source === "benchmark" &&
      traces.every(({ files }) => files[0]?.startsWith(folderOf(info))) &&
      offersView("benchmarks", { profile: info.id }),
  );
  return (
    <>
      {above.map((info) => (
        <Measured key={info.id} benchmark={info} traces={traces} />
      ))}
    </>
  );
}
