import { useMemo } from "preact/hooks";
import type { CallRow, Functions } from "../../api/types";
import { useView } from "../../api/useView";
import { InlineStat } from "../../components/Card";
import { DetailPanel } from "../../components/DetailPanel";
import { OtherProfiles } from "../../components/OtherProfiles";
import { Loaded } from "../../components/States";
import { memoryRows, Table, viewRows, WITHOUT_ROWS } from "../../components/table";
import { useUrlState } from "../../state/url";
import { callColumns, FUNCTION_COLUMNS, labelOf } from "./columns";
import "./python.css";

const ROWS = 5;
const SIDES = {
  callers: {
    label: "Called by",
    none: "The profile lists no function that calls it.",
    help: "The opened function's time in the calls from this one.",
  },
  callees: {
    label: "Calls",
    none: "The profile lists no function that it calls.",
    help: "This function's time in the calls from the opened one.",
  },
};

function Calls({ side, rows }: { side: keyof typeof SIDES; rows: CallRow[] }) {
  const [, open] = useUrlState("python.open");
  const { label, none, help } = SIDES[side];
  const columns = useMemo(() => callColumns(help), [help]);
  if (!rows.length) {
    return (
      <div class="python-none">
        <h3>{label}</h3>
        <p class="muted">{none}</p>
      </div>
    );
  }
  return (
    <Table
      label={label}
      id={`python.${side}`}
      toolbar={<h3>{label}</h3>}
      source={memoryRows(rows)}
      columns={columns}
      sort="total_ns"
      maxRows={ROWS}
      onOpen={(row) => open(labelOf(row))}
    />
  );
}

function FunctionDetail({ label, onClose }: { label: string; onClose: () => void }) {
  const detail = useView("functions", { function: label });
  // The URL may name a function of the profile that was open before.
  if (detail.data?.absent) return null;
  const row = detail.data?.rows[0];
  const figures = row && (
    <>
      <InlineStat label="Self" value={row.self_ns} kind="time" help="In the function itself." />
      <InlineStat label="Cumulative" value={row.total_ns} kind="time" help="With its callees." />
    </>
  );
  return (
    <DetailPanel name={label} actions={figures} onClose={onClose}>
      <Loaded from={detail}>
        {({ has_callers, callers, callees }) =>
          has_callers ? (
            <div class="columns">
              <Calls side="callers" rows={callers} />
              <Calls side="callees" rows={callees} />
            </div>
          ) : (
            <p class="muted">
              This profile does not tell who called whom. A file from{" "}
              <code>python -m cProfile -o train.prof</code> does.
            </p>
          )
        }
      </Loaded>
    </DetailPanel>
  );
}

function FunctionTable({ outline }: { outline: Functions }) {
  const [open, setOpen] = useUrlState("python.open");
  return (
    <>
      <div class="panel">
        <Table
          label="Python functions"
          id="python"
          source={viewRows("functions")}
          columns={FUNCTION_COLUMNS}
          sort="self_ns"
          onOpen={(row) => setOpen(labelOf(row) === open ? null : labelOf(row))}
          isOpen={(row) => labelOf(row) === open}
          toolbar={<h2 class="python-headline">{outline.headline}</h2>}
          footer={
            <InlineStat
              label="Python time"
              value={outline.total_ns}
              kind="time"
              help="The self time of all functions, by the wall clock. Waiting counts too."
            />
          }
        />
      </div>
      {open && <FunctionDetail label={open} onClose={() => setOpen(null)} />}
    </>
  );
}

export function PythonTab() {
  const outline = useView("functions", WITHOUT_ROWS);
  return (
    <>
      <Loaded from={outline}>{(data) => <FunctionTable outline={data} />}</Loaded>
      {outline.data?.absent && (
        <OtherProfiles
          lead="Python profiles here:"
          tab="python"
          sources={["cprofile", "bottleneck"]}
        />
      )}
    </>
  );
}
