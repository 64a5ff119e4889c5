import type { ComponentType } from "preact";
import type { KernelRow } from "../../api/types";
import { useView } from "../../api/useView";
import { DetailPanel } from "../../components/DetailPanel";
import { openTab, TabLink } from "../../components/TabLink";
import { pickColumns, Table, viewRows } from "../../components/table";
import { WhatIfLink } from "../../components/WhatIfLink";
import { formatTime } from "../../format/numbers";
import { formatShapes } from "../../format/shapes";
import { useUrlState } from "../../state/url";
import { KERNEL_COLUMNS } from "../kernel/columns";
import { CallStacks } from "../module/CallStacks";
import { operatorColumns } from "./columns";
import type { DetailProps } from "./filter";

const ROWS = 5;

function Shapes({ name, outline, filter }: DetailProps) {
  const { groupings, ranked_by, device_ns } = outline;
  const [shapes, setShapes] = useUrlState("operator.shapes");
  if (groupings.includes("instance")) return null;
  const times = device_ns ? ["device_total_ns"] : ["host_self_ns", "host_total_ns"];
  const shown = ["shapes", "calls", ...times, "longest_event"];
  const columns = operatorColumns(ranked_by)
    .filter(({ key }) => key !== "name")
    .map((column) => ({ ...column, hidden: !shown.includes(column.key) }));
  return (
    <Table
      label="Input shapes"
      id="operator.byshape"
      toolbar={<h3>Input shapes</h3>}
      source={viewRows("operators", { ...filter, name, group_by: "shape" })}
      columns={columns}
      sort={device_ns ? "device_total_ns" : "host_total_ns"}
      maxRows={ROWS}
      onOpen={device_ns ? (row) => setShapes(row.shapes === shapes ? null : row.shapes) : undefined}
      isOpen={(row) => row.shapes === shapes}
    />
  );
}

function Functions({ name, outline }: DetailProps) {
  if (!outline.groupings.includes("instance")) return null;
  const keys = [
    "instance",
    "shapes",
    "arguments",
    "forward_ns",
    "backward_ns",
    "total_ns",
  ] as const;
  return (
    <Table
      label="Functions"
      id="operator.functions"
      toolbar={<h3>Functions</h3>}
      source={viewRows("operators", { name, group_by: "instance" })}
      columns={pickColumns(operatorColumns(outline.ranked_by), keys)}
      sort="total_ns"
      maxRows={ROWS}
    />
  );
}

const KERNELS_IN_BRIEF = KERNEL_COLUMNS.map((column) => ({
  ...column,
  ...(column.key === "name" && { label: "Name" }),
  hidden: !["name", "calls", "total_ns"].includes(column.key),
}));

/** Where the Kernel tab lists a row. */
function placeOf({ kind, name }: KernelRow) {
  if (kind === "transfer") return { view: "transfers", "transfers.search": name };
  return kind === "graph" ? { "graphs.search": name } : { open: name };
}

function LaunchedKernels({ name, outline, filter }: DetailProps) {
  const [chosen] = useUrlState("operator.shapes");
  const { device_ns, ranked_by, groupings } = outline;
  if (!device_ns && !ranked_by.startsWith("device")) return null;
  // A summary's kernels cannot be told apart by shape.
  const shapes = chosen && device_ns && groupings.includes("shape") ? chosen : undefined;
  return (
    <Table
      label="Kernels of the operator"
      id="operator.kernels"
      toolbar={
        <h3 class="ellipsis">
          {device_ns ? "Kernels and copies" : "Kernels"}{" "}
          <span class="muted">{shapes ? `for ${formatShapes(shapes)}` : "inside it"}</span>
        </h3>
      }
      source={viewRows("kernels", { ...filter, operator: name, shapes, with_copies: true })}
      columns={KERNELS_IN_BRIEF}
      sort="total_ns"
      maxRows={ROWS}
      empty={
        device_ns ? "It launched no work on the device." : "These tables list no kernel in it."
      }
      onOpen={(row) => openTab({ tab: "kernel", state: placeOf(row) })}
    />
  );
}

function BackwardThread({ name, outline, filter }: DetailProps) {
  // Where it can, this asks what `Shapes` does, which a report holds.
  const group_by = outline.groupings.includes("shape") ? "shape" : "name";
  const query = outline.device_ns ? ({ ...filter, name, group_by } as const) : null;
  const { data, stale } = useView("operators", query);
  const time = data?.rows.reduce((sum, row) => sum + (row.device_backward_thread_ns ?? 0), 0);
  if (!time || stale) return null;
  return (
    <p>
      While this range waits, autograd's thread launches {formatTime(time)} of device work, which
      counts for{" "}
      <TabLink tab="operator" state={{ phase: "backward", step: filter.step }}>
        the backward operators
      </TabLink>
      .
    </p>
  );
}

/** The parts of an operator's detail. One that does not apply to the profile returns null. */
const PARTS: readonly ComponentType<DetailProps>[] = [
  Shapes,
  Functions,
  LaunchedKernels,
  CallStacks,
];

export function OperatorDetail({ onClose, ...props }: DetailProps & { onClose: () => void }) {
  return (
    <DetailPanel
      name={props.name}
      actions={<WhatIfLink target={`operator:${props.name}`} />}
      onClose={onClose}
    >
      <BackwardThread {...props} />
      <div class="columns">
        {PARTS.map((Part, index) => (
          <Part key={index} {...props} />
        ))}
      </div>
    </DetailPanel>
  );
}
