import { useMemo } from "preact/hooks";
import { isLimited } from "../../api/stepMark";
import type { Distributed, HeatMap, RankRow } from "../../api/types";
import { Card } from "../../components/Card";
import { Segmented } from "../../components/Segmented";
import { linkProps } from "../../components/TabLink";
import { formatTime, plural } from "../../format/numbers";
import { offersTab } from "../../state/offer";
import { useUrlChoice, useUrlState } from "../../state/url";
import { BandCells, shade } from "./BandCells";
import { columnMedians, parseRange, toBands } from "./bands";
import { isStraggler, profileOf, rankLabel } from "./rankRows";

const MEASURES = [
  { value: "exposed_communication_ns", label: "Exposed", color: "communication" },
  { value: "waiting_ns", label: "Waiting", color: "communication" },
  { value: "overlapped_communication_ns", label: "Overlapped", color: "memset" },
  { value: "compute_ns", label: "Compute", color: "kernel" },
  { value: "idle_ns", label: "Idle", color: "dataloader" },
  { value: "duration_ns", label: "Step time", color: "host" },
] as const;

const MAX_LABELS = 8;

function bandLabel([first, ...more]: RankRow[]): string {
  const last = more.at(-1);
  if (!first || !last) return first ? rankLabel(first) : "";
  return `Ranks ${first.rank ?? first.worker} to ${last.rank ?? last.worker}`;
}

function Steps({ columns }: { columns: string[] }) {
  const every = Math.ceil(columns.length / MAX_LABELS);
  return (
    <div class="distributed-band">
      <span class="muted">Step</span>
      <div class="distributed-steps muted" style={{ "--columns": columns.length }}>
        {columns.map(
          (name, column) =>
            column % every === 0 && (
              <span
                key={name}
                style={{ gridColumn: `span ${Math.min(every, columns.length - column)}` }}
                class={every === 1 ? "centred" : undefined}
              >
                {name.replaceAll(/(Profiler|Inferred)Step#/g, "")}
              </span>
            ),
        )}
      </div>
    </div>
  );
}

function Grid({ job, map }: { job: Distributed; map: HeatMap }) {
  const measures = useMemo(
    () => MEASURES.filter(({ value }) => map[value].some((row) => row.some((v) => v !== null))),
    [map],
  );
  const [key, setKey] = useUrlChoice(
    "distributed.measure",
    measures.map(({ value }) => value),
  );
  const { color } = MEASURES.find(({ value }) => value === key) ?? MEASURES[0];
  const [range, setRange] = useUrlState("distributed.rows");
  const [first, end] = parseRange(range, job.rows.length);
  const cells = map[key];
  const medians = useMemo(() => columnMedians(cells), [cells]);
  const largest = Math.max(1, ...cells.map((row) => Math.max(...row.map((v) => v ?? 0))));
  const bands = toBands(cells, medians, first, end);

  const notes = [
    bands.length < end - first
      ? "A cell shows the rank in its band that is farthest from the median. Choose a band to see its ranks."
      : "A rank's name opens its profile.",
    offersTab("trace") && "A cell opens that step in Trace.",
    map.steps_per_column > 1 && `A column is the mean of ${map.steps_per_column} steps.`,
    map.steps_left_out > 0 && `${plural(map.steps_left_out, "later step")} not shown.`,
  ];
  return (
    <Card
      title="Ranks by step"
      actions={
        <>
          {end - first < job.rows.length && (
            <button type="button" class="button" onClick={() => setRange(null)}>
              All ranks
            </button>
          )}
          <Segmented label="Measure" options={measures} value={key} onChange={setKey} />
        </>
      }
    >
      <div class={bands.length > 8 ? "distributed-map dense" : "distributed-map"}>
        <Steps columns={map.columns} />
        {bands.map((band) => {
          const rows = job.rows.slice(band.first, band.end);
          const only = rows.length === 1 ? rows[0] : undefined;
          const Label = only ? "a" : "button";
          const action = only
            ? linkProps(profileOf(only))
            : { onClick: () => setRange(`${band.first}-${band.end}`) };
          const late = rows.find((row) => isStraggler(job, row));
          const mark = only ? "straggler" : `straggler ${late?.rank ?? ""}`;
          return (
            <div key={band.first} class="distributed-band">
              <Label class="distributed-label" {...action}>
                {bandLabel(rows)} {late && <strong class="distributed-late">{mark}</strong>}
              </Label>
              <BandCells {...{ band, map, medians, color, largest }} rows={job.rows} />
            </div>
          );
        })}
      </div>
      <div class="row muted distributed-key">
        <span class="grow">{notes.filter(Boolean).join(" ")}</span>0
        <span
          class="distributed-scale"
          style={{ background: `linear-gradient(90deg, ${shade(color, 0)}, ${shade(color, 1)})` }}
        />
        {formatTime(largest)}
      </div>
    </Card>
  );
}

export function HeatMapCard({ job }: { job: Distributed }) {
  if (job.heat_map) return <Grid job={job} map={job.heat_map} />;
  if (isLimited()) return null;
  return (
    <Card title="Ranks by step">
      <p class="muted">
        No steps are marked. Call <code>profiler.step()</code> after each iteration, or name the
        range that marks one: <code>multiprof distributed --step-mark NAME</code>.
      </p>
    </Card>
  );
}
