import type { Compilation, Compiled, CompiledPart, GraphBreak, RegionRow } from "../../api/types";
import { useView } from "../../api/useView";
import { RankedBars } from "../../components/Bars";
import { Card } from "../../components/Card";
import { Prose } from "../../components/Prose";
import { Loaded } from "../../components/States";
import { EventLink, LONGEST_CALL } from "../../components/TraceLink";
import { type Column, memoryRows, Table, viewRows, WITHOUT_ROWS } from "../../components/table";
import type { Color } from "../../format/categories";
import { MISSING } from "../../format/numbers";

const PARTS: Record<CompiledPart["kind"], { color: Color; help: string }> = {
  compiling: { color: "runtime", help: "The compiler at work, with the kernels that it tries." },
  guards: { color: "runtime", help: "Checking that compiled code still fits its inputs." },
  compiled: { color: "kernel", help: "Compiled graphs, forward and backward." },
  eager: { color: "host", help: "Operators and runtime calls outside compiled graphs." },
  wrappers: {
    color: "runtime",
    help: "Inside a region, but in no graph or operator: wrappers, and your Python at a break.",
  },
  other: {
    color: "other",
    help: "On the host, data loading and other Python. On the device, CUDA graphs that are replayed outside a region, and work without a launch.",
  },
};

const SOURCE_COLUMNS: Column<Pick<RegionRow, "function" | "file" | "line">>[] = [
  { key: "function", label: "Function", kind: "text", width: 180 },
  {
    key: "file",
    label: "Source",
    kind: "text",
    width: 220,
    help: "Where the function begins or, if the region resumes it, the line of the break.",
    render: ({ file, line }) => (
      <span class="ellipsis" title={file ?? undefined}>
        {file ? `${file.replace(/^.*[/\\]/, "")}:${line}` : MISSING}
      </span>
    ),
  },
  { key: "line", label: "Line", kind: "count", hidden: true },
];

const REGION_COLUMNS: Column<RegionRow>[] = [
  {
    key: "name",
    label: "Region",
    kind: "name",
    width: 220,
    help: "In 3/1, 3 is the function, and 1 is how often it had been compiled before.",
  },
  ...SOURCE_COLUMNS,
  { key: "calls", label: "Calls", kind: "number" },
  {
    key: "host_ns",
    label: "Host",
    kind: "time",
    bar: "host",
    help: "Without the regions, guards and compilations inside it.",
  },
  { key: "device_ns", label: "Device", kind: "time", bar: "device", help: "The work it launches." },
  { key: "guard_ns", label: "Guards", kind: "time", help: "The check that comes before it." },
  LONGEST_CALL,
];

const BREAK_COLUMNS: Column<GraphBreak>[] = [
  { key: "name", label: "Next region", kind: "name", width: 220 },
  ...SOURCE_COLUMNS,
  {
    key: "operator",
    label: "Comes after",
    kind: "text",
    help: "The last operator that ran eagerly at the break, which is often its cause.",
  },
  { key: "calls", label: "Calls", kind: "number" },
  {
    key: "reentry_ns",
    label: "Reentry",
    kind: "time",
    bar: "runtime",
    help: "The next region's guards and prologue.",
  },
  LONGEST_CALL,
];

const COMPILATION_COLUMNS: Column<Compilation>[] = [
  {
    key: "name",
    label: "Region",
    kind: "text",
    width: 80,
    render: ({ name, event }) => <EventLink event={event}>{name}</EventLink>,
  },
  ...SOURCE_COLUMNS,
  { key: "graph", label: "Graph", kind: "text", width: 90 },
  {
    key: "recompiled",
    label: "Recompiled",
    kind: "text",
    width: 96,
    help: "Whether its function had been compiled before. TORCH_LOGS=recompiles tells which guard failed.",
  },
  { key: "step", label: "Step", kind: "text" },
  {
    key: "duration_ns",
    label: "Duration",
    kind: "time",
    width: 110,
    help: "Unknown for a recompilation from before the recording.",
  },
];

function Parts({
  parts,
  side,
  per,
}: {
  parts: CompiledPart[];
  side: "host" | "device";
  per: string;
}) {
  const items = parts
    .map((part) => ({ ...part, value: part[`${side}_ns`] ?? 0, share: part[`${side}_share`] }))
    .filter(({ value }) => value > 0)
    .sort((a, b) => b.value - a.value)
    .map(({ kind, name, value, share }) => ({
      name,
      share,
      help: PARTS[kind].help,
      parts: [{ label: name, value, color: PARTS[kind].color }],
    }));
  if (!items.length) return null;
  return (
    <div>
      <h3>
        On the {side} <span class="muted">{per}</span>
      </h3>
      <RankedBars items={items} />
    </div>
  );
}

function Sections({ result }: { result: Compiled }) {
  const per = result.basis === "step" ? "per step" : "in all";
  const title = (text: string, note: string) => (
    <h3>
      {text} <span class="muted">{note}</span>
    </h3>
  );
  return (
    <div class="stack">
      <Card title="torch.compile" note={result.headline}>
        <div class="columns bar-columns">
          <Parts parts={result.parts} side="host" per={per} />
          <Parts parts={result.parts} side="device" per={per} />
        </div>
        {result.notes.map((note) => (
          <p key={note} class="muted operator-note">
            <Prose text={note} />
          </p>
        ))}
      </Card>
      {result.breaks.length > 0 && (
        <section class="card">
          <Table
            label="Graph breaks"
            id="operator.breaks"
            toolbar={title("Graph breaks", per)}
            source={memoryRows(result.breaks)}
            columns={BREAK_COLUMNS}
            maxRows={6}
          />
        </section>
      )}
      {result.compilations.length > 0 && (
        <section class="card">
          <Table
            label="Compilations"
            id="operator.compilations"
            toolbar={title("Compilations", "in the whole recording, and recompilations before it")}
            source={memoryRows(result.compilations)}
            columns={COMPILATION_COLUMNS}
            maxRows={6}
          />
        </section>
      )}
      <section class="card">
        <Table
          label="Regions"
          id="operator.regions"
          toolbar={title("Regions", per)}
          source={viewRows("compiled")}
          columns={REGION_COLUMNS}
          maxRows={10}
        />
      </section>
    </div>
  );
}

export function CompiledView() {
  return (
    <Loaded from={useView("compiled", WITHOUT_ROWS)}>
      {(result) => <Sections result={result} />}
    </Loaded>
  );
}
