import type { Fallback, GraphKernel, GraphRow, Graphs, ReplayGaps } from "../../api/types";
import { useView } from "../../api/useView";
import { RankedBars } from "../../components/Bars";
import { Card } from "../../components/Card";
import { Loaded } from "../../components/States";
import { openTab, TabLink } from "../../components/TabLink";
import { WindowLink } from "../../components/TraceLink";
import { type Column, memoryRows, Table, viewRows, WITHOUT_ROWS } from "../../components/table";
import { PlainExport, PlainTable } from "../../components/table/PlainTable";
import { formatTime } from "../../format/numbers";
import { offersTab, offersView } from "../../state/offer";
import { useUrlState } from "../../state/url";
import { causeBars } from "../overview/Idle";
import { FUSED_OPERATORS, timeColumns } from "./columns";

const SHOWN_CALLS = 6;
const RARELY_WANTED = ["mean_ns", "min_ns", "stddev_ns"];

const GRAPH_COLUMNS: Column<GraphRow>[] = [
  { key: "name", label: "Graph", kind: "name", width: 150 },
  ...timeColumns("kernel", "all replays").map((column) => ({
    ...column,
    ...(column.key === "calls" && { label: "Replays" }),
    hidden: RARELY_WANTED.includes(column.key),
  })),
  { key: "kernels", label: "Kernels", kind: "count", help: "In one replay." },
  {
    key: "idle_ns",
    label: "Idle inside",
    kind: "time",
    help: "The mean time within a replay in which none of its work runs.",
  },
  { key: "launch_ns", label: "Launch", kind: "time", help: "The host's mean launch call." },
  { key: "step", label: "Step", kind: "text", width: 230, help: "That of its longest replay." },
];

const KERNEL_COLUMNS: Column<GraphKernel>[] = [
  { key: "name", label: "Kernel", kind: "name", width: 310 },
  ...timeColumns("kernel", "this table"),
  FUSED_OPERATORS,
];

const FALLBACK_COLUMNS: Column<Fallback>[] = [
  {
    key: "name",
    label: "Step",
    kind: "text",
    width: 320,
    render: (row) => <WindowLink of={row}>{row.name}</WindowLink>,
  },
  { key: "duration_ns", label: "Duration", kind: "time", bar: "runtime" },
  {
    key: "usual_ns",
    label: "With graphs",
    kind: "time",
    help: "The median of the steps of its class that replay graphs. They may have smaller batches.",
  },
  { key: "launches", label: "Launches", kind: "count", help: "Kernels launched one by one." },
  { key: "start_ns", label: "Start", kind: "time" },
];

const GAP_COLUMNS: Column<ReplayGaps>[] = [
  { key: "name", label: "Where", kind: "text" },
  { key: "calls", label: "Gaps", kind: "count" },
  { key: "median_ns", label: "Median", kind: "time" },
  {
    key: "max_ns",
    label: "Longest",
    kind: "time",
    render: ({ max_ns, link }) =>
      offersTab(link.tab) ? (
        <TabLink tab={link.tab} state={link.state}>
          {formatTime(max_ns)}
        </TabLink>
      ) : (
        formatTime(max_ns)
      ),
  },
  { key: "total_ns", label: "Total", kind: "time" },
  { key: "eager_ns", label: "Eager work", kind: "time" },
  { key: "idle_ns", label: "Idle", kind: "time" },
];

function Gaps({ result: { gaps, causes, host_calls } }: { result: Graphs }) {
  const table = { label: "Gaps between replays", rows: gaps, columns: GAP_COLUMNS };
  const calls = host_calls.slice(0, SHOWN_CALLS).map(({ name, idle_ns, share }) => ({
    name,
    share,
    parts: [{ label: "Idle", value: idle_ns, color: "host" } as const],
  }));
  return (
    <Card
      title={table.label}
      note="Shares are of the gaps' total."
      actions={<PlainExport {...table} />}
    >
      <PlainTable {...table} />
      <div class="columns bar-columns">
        {causes.length > 0 && (
          <div>
            <h3>Why the device idles</h3>
            <RankedBars items={causeBars(causes)} swatches />
          </div>
        )}
        {calls.length > 0 && (
          <div>
            <h3>What the host does meanwhile</h3>
            <RankedBars items={calls} />
          </div>
        )}
      </div>
    </Card>
  );
}

function KernelsInside({ graph }: { graph: string | undefined }) {
  return (
    <Loaded from={useView("graphs", { graph, ...WITHOUT_ROWS })}>
      {({ kernels }) => (
        <section class="card">
          <Table
            label="Kernels inside"
            id="kernel.inside"
            toolbar={
              <h3>
                Kernels inside <span class="muted">{graph ?? "all graphs"}</span>
              </h3>
            }
            source={memoryRows(kernels)}
            columns={KERNEL_COLUMNS}
            sort="total_ns"
            maxRows={8}
            onOpen={({ name }) => openTab({ tab: "kernel", state: { search: name } })}
          />
        </section>
      )}
    </Loaded>
  );
}

export function GraphsView() {
  const [asked, setGraph] = useUrlState("kernel.graph.open");
  const open = ({ name }: GraphRow) =>
    setGraph(name !== asked && offersView("graphs", { graph: name }) ? name : null);
  return (
    <Loaded from={useView("graphs", {})}>
      {(result) => {
        const graph = result.rows.find(({ name }) => name === asked)?.name;
        return (
          <div class="stack">
            <Card title="CUDA graphs" note={result.headline} flush>
              <Table
                label="Graphs"
                id="kernel.graph"
                toolbar={
                  result.kernels.length > 0 && <span class="muted">Open one for its kernels.</span>
                }
                source={viewRows("graphs")}
                columns={GRAPH_COLUMNS}
                sort="total_ns"
                maxRows={5}
                onOpen={result.kernels.length ? open : undefined}
                isOpen={({ name }) => name === graph}
              />
            </Card>
            {result.kernels.length > 0 && <KernelsInside graph={graph} />}
            {result.fallbacks.length > 0 && (
              <section class="card">
                <Table
                  label="Eager steps"
                  id="kernel.eager"
                  toolbar={
                    <h3>
                      Steps that fall back to eager launches{" "}
                      <span class="muted">often a batch larger than any captured graph</span>
                    </h3>
                  }
                  source={memoryRows(result.fallbacks)}
                  columns={FALLBACK_COLUMNS}
                  maxRows={5}
                />
              </section>
            )}
            {result.gaps.length > 0 && <Gaps result={result} />}
          </div>
        );
      }}
    </Loaded>
  );
}
