import { useView } from "../../api/useView";
import { Segmented } from "../../components/Segmented";
import { Loaded } from "../../components/States";
import { Table, viewRows, WITHOUT_ROWS } from "../../components/table";
import { urlState, useUrlChoice } from "../../state/url";
import { RUNTIME_COLUMNS, SYSTEM_CALL_COLUMNS, TRANSFER_COLUMNS } from "./columns";
import { GraphsView } from "./GraphsView";
import { KernelTable } from "./KernelTable";

/** Each is named after the view that lists its rows. */
const TABLES = [
  { value: "kernels", label: "Kernels" },
  { value: "graphs", label: "CUDA graphs" },
  { value: "runtime", label: "Runtime calls" },
  { value: "transfers", label: "Transfers" },
  { value: "syscalls", label: "System calls" },
] as const;

function Kernels() {
  const outline = useView("kernels", WITHOUT_ROWS);
  // A profile may lack kernels by name and still list them another way.
  const usable = outline.data?.groupings.length ? { ...outline.data, absent: null } : outline.data;
  return (
    <Loaded from={{ ...outline, data: usable }}>{(data) => <KernelTable outline={data} />}</Loaded>
  );
}

export function KernelTab() {
  // Few profiles hold these, so they are offered only where they exist.
  const isHeld: Record<string, boolean> = {
    graphs: useView("graphs", WITHOUT_ROWS).data?.absent === null,
    syscalls: useView("syscalls", WITHOUT_ROWS).data?.absent === null,
  };
  const asked = urlState.value["kernel.view"];
  const tables = TABLES.filter(({ value }) => value === asked || (isHeld[value] ?? true));
  const [view, setView] = useUrlChoice(
    "kernel.view",
    tables.map(({ value }) => value),
  );
  const label = tables.find(({ value }) => value === view)?.label ?? "";
  const common = { label, id: `kernel.${view}`, sort: "total_ns" } as const;
  const toolbar = <h3>{label}</h3>;
  return (
    <>
      <Segmented label="Table" options={tables} value={view} onChange={setView} />
      {view === "kernels" ? (
        <Kernels />
      ) : view === "graphs" ? (
        <GraphsView />
      ) : (
        <div class="panel" key={view}>
          {view === "transfers" ? (
            <Table
              {...common}
              toolbar={toolbar}
              source={viewRows(view)}
              columns={TRANSFER_COLUMNS}
            />
          ) : (
            <Table
              {...common}
              toolbar={toolbar}
              source={viewRows(view)}
              columns={view === "runtime" ? RUNTIME_COLUMNS : SYSTEM_CALL_COLUMNS}
            />
          )}
        </div>
      )}
    </>
  );
}
