import type { ModuleRow } from "../../api/types";
import { TabLink } from "../../components/TabLink";
import { LONGEST_CALL } from "../../components/TraceLink";
import type { Column } from "../../components/table";
import { whatIf } from "../../components/WhatIfLink";
import type { Color } from "../../format/categories";
import { offersTab } from "../../state/offer";

const FOR_TRACES: Column<ModuleRow>[] = [
  { key: "calls", label: "Calls", kind: "count", help: "How often its forward pass ran." },
  {
    key: "host_total_ns",
    label: "Host total",
    kind: "time",
    bar: "host",
    help: "The duration of its forward calls on the host, with the modules inside it.",
  },
  {
    key: "host_self_ns",
    label: "Host self",
    kind: "time",
    help: "Host total without the modules inside it: its own operators and Python.",
  },
  {
    key: "device_total_ns",
    label: "Device total",
    kind: "time",
    bar: "device",
    help: "Kernels and copies launched in its forward pass, with the modules inside it.",
  },
  {
    key: "device_self_ns",
    label: "Device self",
    kind: "time",
    help: "Device total without the modules inside it.",
  },
  {
    key: "backward_host_ns",
    label: "Backward host",
    kind: "time",
    bar: "backward",
    help: "Host time of the backward operators that are linked to it or to a module inside it.",
  },
  {
    key: "backward_device_ns",
    label: "Backward device",
    kind: "time",
    bar: "backward",
    help: "Kernels and copies launched by those backward operators.",
  },
  LONGEST_CALL as Column<ModuleRow>,
];

const WHAT_IF: Column<ModuleRow> = {
  key: "class_name",
  label: "Predict",
  kind: "text",
  width: 72,
  help: "Opens the step as it would be if this were twice as fast, forward and backward.",
  isAction: true,
  render: ({ path }) => <TabLink {...whatIf([`module:${path}=0.5`])}>What if</TabLink>,
};

const forTraces = () => (offersTab("whatif") ? [...FOR_TRACES, WHAT_IF] : FOR_TRACES);

const FOR_GRAPHS: Column<ModuleRow>[] = [
  {
    key: "calls",
    label: "Functions",
    kind: "count",
    help: "Functions of the graph in this scope and the scopes inside it.",
  },
  {
    key: "forward_ns",
    label: "Forward",
    kind: "time",
    bar: "forward",
    help: "The mean forward times of those functions, each timed alone, added up.",
  },
  {
    key: "backward_ns",
    label: "Backward",
    kind: "time",
    bar: "backward",
    help: "The mean backward times of those functions, each timed alone, added up.",
  },
];

/** The columns after the name. */
export const timeColumns = (isGraph: boolean) => (isGraph ? FOR_GRAPHS : forTraces());

const SELF_BARS: Partial<Record<string, Color>> = {
  host_self_ns: "host",
  device_self_ns: "device",
};

/** For a ranking, in which the bars are those of self time. */
export const selfTimeColumns = () =>
  forTraces().map((column) => ({
    ...column,
    bar: SELF_BARS[column.key],
  }));
