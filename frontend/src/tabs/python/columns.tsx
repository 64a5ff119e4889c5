import type { CallRow, FunctionRow } from "../../api/types";
import type { Column } from "../../components/table";

type Place = Pick<FunctionRow, "name" | "file" | "line">;

/** As pstats writes it. It names a function in the URL and to the server. */
export const labelOf = ({ name, file, line }: Place) =>
  file === null ? name : `${file}:${line ?? 0}(${name})`;

/** cProfile's `<method 'sort' of 'list' objects>` reads `list.sort`. */
function FunctionName({ name }: Place) {
  const short = name
    .replace(/^<built-in (?:method|function) (\S+)>$/, "$1")
    .replace(/^<method '(\w+)' of '(\S+)' objects>$/, "$2.$1");
  return <span class="ellipsis">{short}</span>;
}

/** In a narrow cell the folders are cut first. */
function Source({ file, line }: Place) {
  if (file === null) return <span class="muted">built-in</span>;
  const fromPackage = file.replace(/^.*[\\/](?:site|dist)-packages[\\/]/, "");
  const cut = Math.max(fromPackage.lastIndexOf("/"), fromPackage.lastIndexOf("\\"), 0);
  return (
    <span class="python-source">
      <span class="ellipsis muted">{fromPackage.slice(0, cut)}</span>
      <span class="ellipsis">
        {fromPackage.slice(cut)}
        {line ? <span class="muted">:{line}</span> : null}
      </span>
    </span>
  );
}

const placeColumns = <Row extends Place>(width: number): Column<Row>[] => [
  { key: "name", label: "Function", kind: "text", width, render: FunctionName },
  { key: "file", label: "Source", kind: "text", width, render: Source },
];

const SELF = "Time in the function itself, without the Python functions and built-ins it called.";
const CUMULATIVE = "Time in the function and in all that it called. Recursion counts once.";

export const FUNCTION_COLUMNS: Column<FunctionRow>[] = [
  ...placeColumns<FunctionRow>(240),
  { key: "line", label: "Line", kind: "count", hidden: true },
  { key: "calls", label: "Calls", kind: "count" },
  {
    key: "primitive_calls",
    label: "Primitive calls",
    kind: "count",
    hidden: true,
    help: "Calls that were not made from inside another call of the same function.",
  },
  { key: "self_ns", label: "Self", kind: "time", bar: "host", help: SELF },
  { key: "self_share", label: "Self %", kind: "share", help: "Of the time of all functions." },
  { key: "total_ns", label: "Cumulative", kind: "time", bar: "other", help: CUMULATIVE },
  {
    key: "total_share",
    label: "Cumulative %",
    kind: "share",
    hidden: true,
    help: "Of the time of all functions. Rows overlap, so these do not add up.",
  },
  {
    key: "mean_ns",
    label: "Per call",
    kind: "time",
    help: "Cumulative time over the calls that were not recursive.",
  },
];

export const callColumns = (help: string): Column<CallRow>[] => [
  ...placeColumns<CallRow>(130),
  { key: "calls", label: "Calls", kind: "count", help: "Only the calls between these two." },
  { key: "self_ns", label: "Self", kind: "time", hidden: true, help: SELF },
  { key: "total_ns", label: "Cumulative", kind: "time", bar: "other", help },
];
