import type { ComponentChildren } from "preact";
import type { ModuleRow, Modules } from "../../api/types";
import { useView } from "../../api/useView";
import { InlineStat } from "../../components/Card";
import { Segmented } from "../../components/Segmented";
import { Absent, Loaded } from "../../components/States";
import { Table, viewRows } from "../../components/table";
import { navigate, useUrlChoice } from "../../state/url";
import { selfTimeColumns } from "./columns";
import { FlamePanel } from "./FlamePanel";
import { ModuleTree, searchFor } from "./ModuleTree";
import "./module.css";

const LABELS = {
  tree: "Tree",
  list: "By self time",
  class: "By class",
  flame: "Flame graph",
} as const;

function TimeOutsideModules({ modules }: { modules: Modules }) {
  return (
    <>
      <InlineStat
        label="Device time outside modules"
        value={modules.device_outside_modules_ns}
        kind="time"
        help="Kernels and copies of no module's forward or backward pass: the optimizer, loading, communication, and work whose launch was not recorded."
      />
      <InlineStat
        label="Backward host time outside modules"
        value={modules.backward_outside_modules_ns}
        kind="time"
        help="Backward operators that the trace links to no module, such as AccumulateGrad."
      />
    </>
  );
}

/** Its last name comes first, since a narrow cell cuts off the end. */
function Place({ name, path }: ModuleRow) {
  const parents = path.slice(0, -name.length - 1);
  return (
    <span class="ellipsis">
      {name} {parents && <span class="muted">in {parents}</span>}
    </span>
  );
}

const RANKINGS = {
  list: {
    label: "Modules by self time",
    id: "module.list",
    name: { key: "path", label: "Module", kind: "name", render: Place },
  },
  class: {
    label: "Module classes",
    id: "module.classes",
    name: { key: "name", label: "Class", kind: "name" },
  },
} as const;

interface RankingProps {
  by: keyof typeof RANKINGS;
  modules: Modules;
  toolbar: ComponentChildren;
}

/** Modules or their classes, ranked by self time. A row leads to its places in the tree. */
function Ranking({ by, modules, toolbar }: RankingProps) {
  const { label, id, name } = RANKINGS[by];
  return (
    <Table
      {...{ label, id, toolbar }}
      source={viewRows("modules", by === "class" ? { group_by: by } : {})}
      columns={[name, ...selfTimeColumns()]}
      sort={modules.device_outside_modules_ns === null ? "host_self_ns" : "device_self_ns"}
      footer={<TimeOutsideModules modules={modules} />}
      onOpen={(row) => navigate({ "module.show": null, ...searchFor(row.name) })}
    />
  );
}

function Views({ modules }: { modules: Modules }) {
  const { absent, groupings, rows } = modules;
  const isGraph = !groupings.includes("class");
  const tables = isGraph ? (["tree"] as const) : (["tree", "list", "class"] as const);
  const choices = absent ? (["flame", "tree"] as const) : ([...tables, "flame"] as const);
  const [show, setShow] = useUrlChoice("module.show", choices);
  const options = choices.map((value) => ({ value, label: LABELS[value] }));
  const toolbar = <Segmented label="Show" options={options} value={show} onChange={setShow} />;
  if (show === "flame") return <FlamePanel toolbar={toolbar} noModules={absent} />;
  if (show !== "tree") return <Ranking key={show} by={show} {...{ modules, toolbar }} />;
  if (absent) {
    return (
      <>
        <div class="table-toolbar row">{toolbar}</div>
        <Absent absence={absent} />
      </>
    );
  }
  return (
    <ModuleTree {...{ rows, isGraph, toolbar }} footer={<TimeOutsideModules modules={modules} />} />
  );
}

export function ModuleTab() {
  const resource = useView("modules");
  // Without modules there may still be stacks of operators to draw.
  const data = resource.data && { modules: resource.data, absent: null };
  return (
    <Loaded from={{ ...resource, data }}>
      {({ modules }) => (
        <div class="panel">
          <Views modules={modules} />
        </div>
      )}
    </Loaded>
  );
}
