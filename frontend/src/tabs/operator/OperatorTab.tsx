import type { OperatorRow, Operators } from "../../api/types";
import { useView } from "../../api/useView";
import { InlineStat } from "../../components/Card";
import { GroupBy } from "../../components/GroupBy";
import { Segmented } from "../../components/Segmented";
import { Loaded, Progress } from "../../components/States";
import { TabLink } from "../../components/TabLink";
import { Table, viewRows, WITHOUT_ROWS } from "../../components/table";
import { useCriticalColumn } from "../../components/useCriticalColumn";
import { formatPercent, formatTime } from "../../format/numbers";
import { navigate, useUrlChoice, useUrlState } from "../../state/url";
import { CompiledView } from "./CompiledView";
import { operatorColumns } from "./columns";
import { EfficiencyView } from "./EfficiencyView";
import { type CallFilter, useCallFilter } from "./filter";
import { OperatorDetail } from "./OperatorDetail";
import "./operator.css";

const GROUPING_LABELS: Partial<Record<Operators["groupings"][number], string>> = {
  name: "Name",
  shape: "Input shape",
  instance: "Single function",
};

function DeviceTime({ outline: { device_ns, unattributed_ns } }: { outline: Operators }) {
  return (
    <>
      <InlineStat
        label="Device time"
        value={device_ns}
        kind="time"
        help="All kernels and copies: the device self time of every row, and the unattributed time."
      />
      <InlineStat
        label="Unattributed"
        value={unattributed_ns}
        kind="time"
        note={
          device_ns && unattributed_ns ? `(${formatPercent(unattributed_ns / device_ns)})` : null
        }
        help="Device work that no recorded operator launched. It is in no row of this table."
      />
    </>
  );
}

function OperatorTable({ outline, filter }: { outline: Operators; filter: CallFilter }) {
  const { groupings, ranked_by } = outline;
  const { control, critical_path } = useCriticalColumn("operator", outline.critical_path_left_out);
  const [group_by, setGrouping] = useUrlChoice("operator.group", groupings);
  const [open] = useUrlState("operator.open");
  const [shapes] = useUrlState("operator.shapes");

  const isOpen = (row: OperatorRow) =>
    row.name === open && (group_by === "name" || (row.shapes ?? "") === shapes);
  const show = (row: OperatorRow | null) =>
    navigate({ "operator.open": row?.name, "operator.shapes": row?.shapes });

  return (
    <>
      <div class="panel">
        <Table
          label="Operators"
          id="operator"
          source={viewRows("operators", {
            ...filter,
            critical_path,
            ...(group_by !== "name" && { group_by }),
          })}
          columns={operatorColumns(ranked_by)}
          sort={ranked_by}
          onOpen={(row) => show(isOpen(row) ? null : row)}
          isOpen={isOpen}
          toolbar={
            <>
              <GroupBy
                title="Operators"
                groupings={groupings}
                labels={GROUPING_LABELS}
                value={group_by}
                onChange={setGrouping}
              />
              {control}
            </>
          }
          footer={<DeviceTime outline={outline} />}
        />
      </div>
      {open && (
        <OperatorDetail name={open} outline={outline} filter={filter} onClose={() => show(null)} />
      )}
    </>
  );
}

function Times({ filter }: { filter: CallFilter }) {
  const outline = useView("operators", { ...filter, ...WITHOUT_ROWS });
  const unowned = outline.data?.absent && outline.data.unattributed_ns;
  return (
    <>
      <Loaded from={outline}>{(data) => <OperatorTable outline={data} filter={filter} />}</Loaded>
      {unowned ? (
        <p class="muted" style={{ textAlign: "center" }}>
          All {formatTime(unowned)} of device time is unattributed.{" "}
          <TabLink tab="kernel">See the kernels</TabLink>
        </p>
      ) : null}
    </>
  );
}

const VIEWS = [
  { value: "time", label: "Time" },
  { value: "efficiency", label: "Efficiency" },
  { value: "compiled", label: "torch.compile" },
] as const;

export function OperatorTab() {
  const [view, setView] = useUrlChoice("operator.view", ["time", "efficiency", "compiled"]);
  const isCompiled = useView("compiled", WITHOUT_ROWS).data?.absent === null;
  const views = VIEWS.filter(({ value }) => value !== "compiled" || isCompiled || value === view);
  const { filter, controls } = useCallFilter();
  const View = view === "time" ? Times : EfficiencyView;
  return (
    <>
      <div class="row operator-controls">
        <Segmented label="View" options={views} value={view} onChange={setView} />
        {view !== "compiled" && controls}
      </div>
      {view === "compiled" ? <CompiledView /> : filter ? <View filter={filter} /> : <Progress />}
    </>
  );
}
