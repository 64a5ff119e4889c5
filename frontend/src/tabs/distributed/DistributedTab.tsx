import { extentName } from "../../api/stepMark";
import type { Distributed, MeanStep } from "../../api/types";
import { useView } from "../../api/useView";
import { StatTile, Tiles } from "../../components/Card";
import { Loaded } from "../../components/States";
import { ResultLink, TabLink } from "../../components/TabLink";
import { formatCount, formatPercent } from "../../format/numbers";
import { offersTab } from "../../state/offer";
import { Collectives } from "./Collectives";
import { HeatMapCard } from "./HeatMapCard";
import { PipelineCard, ProcessGroups } from "./ProcessGroups";
import { RankBars, RankTable } from "./Ranks";
import { callOf, rankLabel, TIME_CATEGORIES } from "./rankRows";
import { SlowestCalls } from "./SlowestCalls";
import { StragglerCard } from "./StragglerCard";
import "./distributed.css";

function Figures({ job, typical }: { job: Distributed; typical: MeanStep }) {
  const whole = typical.of_steps ? "step" : extentName("recording");
  const size = job.world_size && `of ${formatCount(job.world_size)}`;
  const [slowest] = job.slowest;
  return (
    <Tiles>
      <StatTile
        label="Ranks"
        value={job.rows.length}
        kind="count"
        note={[size, job.backend].filter(Boolean).join(", ")}
        help="Those whose communication was recorded."
      />
      <StatTile
        label={typical.of_steps ? "Mean step" : "Mean duration"}
        value={typical.duration_ns}
        kind="time"
        note="over all these ranks"
        help="Steps that are cut off or flawed are left out, as on Overview."
      />
      {TIME_CATEGORIES.filter(({ key }) => key !== "copy_ns" || typical.copy_ns).map(
        ({ key, label, help }) => (
          <StatTile
            key={key}
            label={label}
            value={typical[key]}
            kind="time"
            note={`${formatPercent((typical[key] ?? 0) / (typical.duration_ns || 1))} of the ${whole}`}
            help={help}
          />
        ),
      )}
      {slowest && (
        <StatTile
          label="Slowest call"
          value={slowest.duration_ns}
          kind="time"
          note={
            <>
              {slowest.name}, {rankLabel(slowest)}{" "}
              <TabLink {...callOf(slowest, slowest.event)}>in Trace</TabLink>
            </>
          }
          help="The longest call of a collective on any rank, waiting included."
        />
      )}
    </Tiles>
  );
}

function TraceLinks({ job: { rows, late_call } }: { job: Distributed }) {
  if (rows.length < 2 || !offersTab("trace")) return null;
  return (
    <p class="row distributed-links">
      {late_call && <ResultLink link={late_call} />}
      <TabLink tab="trace" state={{ ranks: "all" }}>
        All ranks on one timeline
      </TabLink>
    </p>
  );
}

export function DistributedTab() {
  return (
    <Loaded from={useView("distributed")}>
      {(job) => (
        <div class="distributed stack">
          <h1 class="distributed-headline">{job.headline}</h1>
          <TraceLinks job={job} />
          {job.typical && <Figures job={job} typical={job.typical} />}
          <div class="columns">
            {job.straggler_evidence && <StragglerCard straggler={job.straggler_evidence} />}
            {job.pipeline && <PipelineCard pipeline={job.pipeline} />}
            <RankBars job={job} />
          </div>
          <HeatMapCard job={job} />
          <ProcessGroups job={job} />
          <Collectives job={job} />
          <SlowestCalls job={job} />
          <RankTable job={job} />
        </div>
      )}
    </Loaded>
  );
}
