import type { Benchmarks, ProfileInfo } from "../../api/types";
import { useView } from "../../api/useView";
import { Legend } from "../../components/Bars";
import { OtherProfiles } from "../../components/OtherProfiles";
import { Segmented } from "../../components/Segmented";
import { Loaded } from "../../components/States";
import { Table, viewRows } from "../../components/table";
import { profiles } from "../../state/profiles";
import { useUrlChoice } from "../../state/url";
import type { TabProps } from "../tab";
import { CaseCard } from "./CaseCard";
import { casesOf, traceFinder } from "./cases";
import { BENCHMARK_COLUMNS } from "./columns";
import "./benchmark.css";

const VIEWS = [
  { value: "cases", label: "Side by side" },
  { value: "table", label: "Table" },
] as const;
const PASSES = [
  { label: "Forward", color: "forward" },
  { label: "Backward", color: "backward" },
] as const;
/** With more rows than this, charts would be slow, so only the table is shown. */
const MAX_DRAWN_ROWS = 2000;

function Results({ result, profile }: { result: Benchmarks; profile: ProfileInfo }) {
  const { rows, headline } = result;
  const views = rows.length > MAX_DRAWN_ROWS ? VIEWS.slice(1) : VIEWS;
  const [view, setView] = useUrlChoice(
    "benchmark.view",
    views.map(({ value }) => value),
  );
  const find = traceFinder(profile, profiles.value);
  const named = new Set(rows.map((row) => row.benchmark)).size > 1;
  return (
    <>
      <div class="benchmark-top row">
        <h1 class="grow">{headline}</h1>
        {view === "cases" && rows.some((row) => row.backward_ns) && <Legend items={PASSES} />}
        <Segmented label="Show" options={views} value={view} onChange={setView} />
      </div>
      {view === "table" ? (
        <div class="panel">
          <Table
            label="Timings"
            id="benchmark"
            source={viewRows("benchmarks")}
            columns={BENCHMARK_COLUMNS}
          />
        </div>
      ) : (
        <div class="benchmark-cases">
          {casesOf(rows).map((members, index) => (
            <CaseCard key={index} rows={members} named={named} find={find} />
          ))}
        </div>
      )}
    </>
  );
}

export function BenchmarkTab({ profile }: TabProps) {
  const result = useView("benchmarks");
  return (
    <>
      <Loaded from={result}>{(data) => <Results result={data} profile={profile} />}</Loaded>
      {result.data?.absent && (
        <OtherProfiles lead="Benchmarks here:" tab="benchmark" sources={["benchmark"]} />
      )}
    </>
  );
}
