import type { OperatorRow, Operators } from "../../api/types";
import { LONGEST_CALL } from "../../components/TraceLink";
import type { Column } from "../../components/table";
import { formatRate } from "../../format/rates";

export const RANKINGS: Record<Operators["ranked_by"], string> = {
  device_self_ns: "device self time",
  device_total_ns: "device total time",
  host_self_ns: "host self time",
  host_total_ns: "host total time",
  total_ns: "forward and backward time",
};

export function operatorColumns(rankedBy: Operators["ranked_by"]): Column<OperatorRow>[] {
  const columns: Column<OperatorRow>[] = [
    { key: "name", label: "Operator", kind: "name", width: 200 },
    {
      key: "instance",
      label: "Function",
      kind: "text",
      help: "One function of the graph: its parameter scope, or its name and number.",
    },
    { key: "shapes", label: "Input shapes", kind: "shapes", width: 200 },
    {
      key: "calls",
      label: "Calls",
      kind: "count",
      help: "How many times it ran. In a graph, how many functions the row adds up.",
    },
    {
      key: "device_self_ns",
      label: "Device self",
      kind: "time",
      bar: "device",
      help: "Kernels and copies that it launched itself.",
    },
    {
      key: "device_total_ns",
      label: "Device total",
      kind: "time",
      bar: "device",
      help: "Kernels and copies launched by it and by the operators inside it.",
    },
    {
      key: "device_backward_thread_ns",
      label: "Backward thread",
      kind: "time",
      help: "Device work that autograd's own thread launched while this range waited for it. It is not in Device total, but in the backward operators' rows.",
    },
    {
      key: "host_self_ns",
      label: "Host self",
      kind: "time",
      bar: "host",
      help: "Its time on the host, less the operators and runtime calls directly inside it.",
    },
    {
      key: "host_total_ns",
      label: "Host total",
      kind: "time",
      bar: "host",
      help: "Its time on the host from start to end, with all that it called.",
    },
    {
      key: "critical_ns",
      label: "Critical path",
      kind: "time",
      help: "How long this worker's whole steps wait on it: its host self time, runtime calls and device self time, where nothing hides them.",
    },
    {
      key: "forward_ns",
      label: "Forward",
      kind: "time",
      bar: "forward",
      help: "Mean forward time, with each function timed alone.",
    },
    {
      key: "backward_ns",
      label: "Backward",
      kind: "time",
      bar: "backward",
      help: "Mean backward time, with each function timed alone.",
    },
    { key: "total_ns", label: "Total", kind: "time", bar: "other", help: "Forward and backward." },

    {
      key: "flops",
      label: "FLOPs",
      kind: "large",
      help: "Floating-point operations in all calls, from their shapes. In a graph, forward only.",
    },
    {
      key: "tflops",
      label: "Speed",
      kind: "number",
      width: 108,
      hidden: true,
      help: "FLOPs over device total or, without a device, host total. In TFLOP/s.",
      render: (row) => formatRate(row.tflops),
    },
    { key: "arguments", label: "Arguments", kind: "text", hidden: true },
    LONGEST_CALL,
  ];
  const help = `Its part of all ${RANKINGS[rankedBy]}.`;
  return columns.flatMap((column) =>
    column.key === rankedBy
      ? [column, { key: "share", label: "Share", kind: "share", help }]
      : column,
  );
}
