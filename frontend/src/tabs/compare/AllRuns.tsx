import { useState } from "preact/hooks";
import { transport } from "../../api/transport";
import type { RunRow } from "../../api/types";
import { DistinctName } from "../../components/DistinctName";
import { Prose } from "../../components/Prose";
import { Message } from "../../components/States";
import { TabLink } from "../../components/TabLink";
import { tip } from "../../components/Tooltip";
import { type Column, Table, viewRows } from "../../components/table";
import { formatBytes, formatPercent, MISSING, plural } from "../../format/numbers";
import { type Figure, givenFigures } from "../../state/figures";
import { profilesOf } from "../../state/marks";
import { closest, profileList, profiles } from "../../state/profiles";
import { navigate } from "../../state/url";
import { isWholeRun, type Pair, showPair, wholeRun } from "./sides";

// The table reads every profile, so above either limit it loads only on request.
const AUTOLOAD_MAX_PROFILES = 100;
const AUTOLOAD_MAX_BYTES = 200 * 2 ** 20;
const GZIP_RATIO = 20;

type Role = keyof Pair;

function PickButton({ as, run, side }: { as: Role; run: string; side?: string }) {
  if (transport.frozen) return null;
  return (
    <button
      type="button"
      class="compare-pick"
      aria-label={`${run} as ${as}`}
      aria-pressed={profilesOf(side).some((info) => info.run === run)}
      // The grid would take Enter and Space for itself.
      onKeyDown={(event) => event.stopPropagation()}
      onClick={() => navigate({ [`compare.${as}`]: wholeRun(run), "compare.view": "runs" })}
    >
      {as === "baseline" ? "Baseline" : "Candidate"}
    </button>
  );
}

function runColumns({ baseline, candidate }: Pair): Column<RunRow>[] {
  const runs = profiles.value.map(({ run }) => run);
  return [
    {
      key: "run",
      label: "Run",
      kind: "text",
      width: 340,
      render: ({ run }) => (
        <>
          <span class="ellipsis grow">
            <TabLink tab="overview" profile={closest(profilesOf(wholeRun(run)))?.id}>
              <DistinctName name={run} among={runs} />
            </TabLink>
          </span>
          <PickButton as="baseline" run={run} side={baseline} />
          <PickButton as="candidate" run={run} side={candidate} />
        </>
      ),
    },
    { key: "source", label: "Source", kind: "text", width: 64 },
    { key: "profiles", label: "Profiles", kind: "count", hidden: true },
    { key: "steps", label: "Steps", kind: "count", hidden: true },
    {
      key: "step_ns",
      label: "Step time",
      kind: "time",
      bar: "accent",
      help: "The median step. For a graph that has no steps, its whole forward and backward time.",
    },
    {
      key: "utilization",
      label: "Utilization",
      kind: "share",
      bar: "device",
      help: "The share of step time in which the device works: the mean over the run's profiles.",
    },
    {
      key: "mfu",
      label: "MFU",
      kind: "share",
      help: "The mean step's FLOPs over its time and the device's peak. A run's Overview takes both.",
      render: ({ mfu, mfu_basis }) => <span {...tip(mfu_basis)}>{formatPercent(mfu)}</span>,
    },
    { key: "mfu_basis", label: "Basis of MFU", kind: "text", hidden: true },
    {
      key: "peak_bytes",
      label: "Peak memory",
      kind: "bytes",
      help: "The highest peak on any one accelerator or, in a run without one, on the CPU.",
    },
    { key: "peak_device", label: "Peak on", kind: "text", width: 70 },
    {
      key: "top_finding",
      label: "Top finding",
      kind: "text",
      width: 200,
      help: "Of all the run's profiles, the finding whose fix could save most.",
      render: ({ top_finding }) => (
        <span class="ellipsis">
          <Prose text={top_finding ?? MISSING} />
        </span>
      ),
    },
    { key: "expected_saving_ns", label: "Expected saving", kind: "time", hidden: true },
    { key: "saving_ns", label: "Could save", kind: "time", hidden: true },
    { key: "note", label: "Note", kind: "text" },
    { key: "error", label: "Problem", kind: "text" },
  ];
}

/** The table shows runs, so a run is never set against one profile of another. */
function asRuns({ baseline, candidate }: Pair): Pair {
  if (transport.frozen || isWholeRun(baseline) === isWholeRun(candidate))
    return { baseline, candidate };
  const widen = (side: string) => {
    const [info] = profilesOf(side);
    return info && !isWholeRun(side) ? wholeRun(info.run) : side;
  };
  return { baseline: baseline && widen(baseline), candidate: widen(candidate) };
}

/** What the reader gave on the Overview of each run's newest recording, which the table shows. */
function givenByRun(figure: Figure): string[] | undefined {
  const newest = new Set(profileList.value?.newest);
  const entries = profiles.value.flatMap((info) => {
    const value = newest.has(info.id) && givenFigures(info, false)[figure];
    return value ? [`${info.run}=${value}`] : [];
  });
  return entries.length ? entries : undefined;
}

export function AllRuns(pair: Pair) {
  const [asked, setAsked] = useState(false);
  const all = profiles.value;
  const bytes = (weight: (file: string) => number) =>
    all.reduce((sum, info) => sum + info.size_bytes * weight(info.files[0] ?? ""), 0);
  const textBytes = bytes((file) => (file.endsWith(".gz") ? GZIP_RATIO : 1));
  const isSmall =
    !profileList.value?.scanning &&
    all.length <= AUTOLOAD_MAX_PROFILES &&
    textBytes <= AUTOLOAD_MAX_BYTES;
  if (!asked && !isSmall) {
    return (
      <Message title="Choose a baseline above, or see all runs side by side">
        <p class="muted">
          The table of all runs reads {plural(all.length, "profile")} ({formatBytes(bytes(() => 1))}
          ). A comparison reads only its two sides.
        </p>
        <button type="button" class="button" onClick={() => setAsked(true)}>
          Read all runs
        </button>
      </Message>
    );
  }
  return (
    <div class="panel">
      <Table
        label="Runs"
        id="compare.runs"
        source={viewRows("runs", {
          profile: undefined,
          model_flops: givenByRun("model_flops"),
          peak_tflops: givenByRun("peak_tflops"),
        })}
        columns={runColumns(pair)}
        toolbar={
          <>
            <h3>All runs</h3>
            {pair.baseline ? (
              <button type="button" class="button" onClick={() => showPair(asRuns(pair))}>
                Compare these two
              </button>
            ) : (
              <span class="muted">Pick a baseline and a candidate to compare.</span>
            )}
          </>
        }
      />
    </div>
  );
}
