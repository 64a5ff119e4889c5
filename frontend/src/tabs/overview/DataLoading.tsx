import { useMemo } from "preact/hooks";
import { extentName } from "../../api/stepMark";
import type { DataLoading as Loading, LoadingRow } from "../../api/types";
import { useView } from "../../api/useView";
import { Card, InlineStat } from "../../components/Card";
import { Prose } from "../../components/Prose";
import { Segmented } from "../../components/Segmented";
import { Loaded } from "../../components/States";
import { openTab, TabLink } from "../../components/TabLink";
import { type Column, memoryRows, Table } from "../../components/table";
import { useUrlChoice } from "../../state/url";
import { FrameName } from "./FrameName";
import "./diagnosis.css";

const KINDS = [
  { value: "transform", label: "By transform" },
  { value: "worker", label: "In the workers" },
  { value: "operator", label: "By operator" },
] as const;

const COLUMNS: Column<LoadingRow>[] = [
  {
    key: "name",
    label: "Name",
    kind: "text",
    width: 320,
    render: ({ name }) => <FrameName name={name} />,
  },
  { key: "calls", label: "Calls", kind: "count" },
  {
    key: "total_ns",
    label: "Total",
    kind: "time",
    bar: "dataloader",
    help: "All its calls in the recording, with what they call.",
  },
  {
    key: "self_ns",
    label: "Self",
    kind: "time",
    bar: "dataloader",
    help: "Without the other rows of this table that ran inside it.",
  },
  {
    key: "share",
    label: "Share",
    kind: "share",
    help: "Its total over all loading time. For work in workers, over the workers' time.",
  },
  {
    key: "operators",
    label: "Its operators",
    kind: "text",
    width: 220,
    help: "Those that it spends most time in.",
  },
  { key: "caller", label: "Called by", kind: "text", hidden: true },
];

const inTrace = (event: number) => ({ tab: "trace", state: { event: String(event) } });

function Totals({ loading }: { loading: Loading }) {
  return (
    <>
      <InlineStat
        label="In the loader"
        value={loading.total_ns}
        kind="time"
        note={`in the ${extentName()}`}
        help="All calls to the DataLoader in the recording, also while the device is busy."
      />
      <InlineStat
        label="Waiting for workers"
        value={loading.worker_wait_ns}
        kind="time"
        help="The calls to loaders that have worker processes."
      />
      <InlineStat
        label="Outside operators"
        value={loading.outside_operators_ns}
        kind="time"
        help="Loading time in no torch operator: Python, decoding images, reading files."
      />
    </>
  );
}

function Rows({ loading }: { loading: Loading }) {
  const kinds = KINDS.filter(({ value }) => loading.rows.some((row) => row.kind === value));
  const [kind, setKind] = useUrlChoice(
    "overview.loading",
    kinds.map(({ value }) => value),
  );
  const rows = useMemo(() => loading.rows.filter((row) => row.kind === kind), [loading, kind]);
  if (!kinds[0]) {
    return (
      <p class="row loading-notes">
        <Totals loading={loading} />
      </p>
    );
  }
  const open = ({ longest_event }: LoadingRow) =>
    longest_event !== null && openTab(inTrace(longest_event));
  return (
    <Table
      label="Work while loading"
      id="overview.loaded"
      toolbar={
        kinds.length > 1 ? (
          <Segmented label="Rows" options={kinds} value={kind} onChange={setKind} />
        ) : (
          <h3>{kinds[0].label}</h3>
        )
      }
      source={memoryRows(rows)}
      columns={COLUMNS}
      sort="total_ns"
      maxRows={6}
      onOpen={rows.some((row) => row.longest_event !== null) ? open : undefined}
      footer={<Totals loading={loading} />}
    />
  );
}

export function DataLoading() {
  return (
    <Loaded from={useView("dataloading")} optional>
      {(loading) => (
        <Card
          title="Data loading"
          note={loading.headline}
          actions={
            loading.longest_event !== null && (
              <TabLink {...inTrace(loading.longest_event)}>Slowest load</TabLink>
            )
          }
          flush
        >
          {loading.notes.map((note) => (
            <p key={note} class="loading-notes">
              <Prose text={note} />
            </p>
          ))}
          <Rows loading={loading} />
        </Card>
      )}
    </Loaded>
  );
}
