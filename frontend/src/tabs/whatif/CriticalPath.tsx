import type { CriticalRow } from "../../api/types";
import { useView } from "../../api/useView";
import { Swatch } from "../../components/Bars";
import { Card } from "../../components/Card";
import { Segmented } from "../../components/Segmented";
import { Loaded } from "../../components/States";
import { TabLink } from "../../components/TabLink";
import { type Column, Table, viewRows, WITHOUT_ROWS } from "../../components/table";
import { formatPercent } from "../../format/numbers";
import { useUrlChoice } from "../../state/url";
import { parseChange, useChanges } from "./changes";
import { KINDS } from "./kinds";

const GROUPINGS = [
  { value: "name", label: "Kernel or call" },
  { value: "operator", label: "Operator" },
] as const;

const COLUMNS: Column<CriticalRow>[] = [
  { key: "name", label: "Name", kind: "name" },
  {
    key: "kind",
    label: "Kind",
    kind: "text",
    render: ({ kind }) => (
      <span class="row">
        <Swatch color={KINDS[kind].color} /> {KINDS[kind].label}
      </span>
    ),
  },
  {
    key: "critical_ns",
    label: "On the path",
    kind: "time",
    bar: "accent",
    help: "How long the mean step waits on it. On the host, without the calls inside it.",
  },
  { key: "share", label: "Share", kind: "share", help: "Of the mean step." },
];

export function CriticalPath() {
  const [group_by, setGrouping] = useUrlChoice("whatif.group", ["name", "operator"] as const);
  const { put } = useChanges();
  const tryOut = ({ target }: CriticalRow) => {
    if (!target) return;
    put(parseChange(`${target}=0.5`));
    document.querySelector(".whatif")?.scrollIntoView();
  };
  return (
    <Loaded from={useView("critical-path", { group_by, ...WITHOUT_ROWS })}>
      {({ headline, ranks: [busiest], step_ns }) => (
        <Card
          title="Critical path as measured"
          note={
            busiest && step_ns
              ? `${headline} ${formatPercent(busiest.critical_ns / step_ns)} of it is on ${busiest.name}.`
              : headline
          }
          actions={
            <TabLink tab="trace" state={{ critical: "1" }} profile={busiest?.profile}>
              Show it in Trace
            </TabLink>
          }
          flush
        >
          <Table
            label="Critical path"
            id="whatif.path"
            toolbar={
              <>
                <Segmented label="By" options={GROUPINGS} value={group_by} onChange={setGrouping} />
                <span class="muted">Open a row to make it twice as fast</span>
              </>
            }
            source={viewRows("critical-path", { group_by })}
            columns={COLUMNS}
            sort="critical_ns"
            maxRows={8}
            onOpen={tryOut}
          />
        </Card>
      )}
    </Loaded>
  );
}
