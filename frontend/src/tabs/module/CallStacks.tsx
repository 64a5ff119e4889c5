import { useEffect, useRef, useState } from "preact/hooks";
import type { CallStackParameters, CallStackRow } from "../../api/types";
import { useView } from "../../api/useView";
import { CodeBlock } from "../../components/Copy";
import { Note } from "../../components/Note";
import { LONGEST_CALL } from "../../components/TraceLink";
import { type Column, Table, viewRows, WITHOUT_ROWS } from "../../components/table";
import type { DetailProps } from "../operator/filter";
import { splitFrame } from "./flameLayout";
import "./module.css";

const ROWS = 5;

function Caller({ name }: CallStackRow) {
  const { head, place } = splitFrame(name);
  return (
    <span class="ellipsis">
      {head} <span class="muted">{place}</span>
    </span>
  );
}

const COLUMNS: Column<CallStackRow>[] = [
  {
    key: "name",
    label: "Called from",
    kind: "name",
    width: 200,
    help: "The innermost frame outside torch. The line is where its function begins; in older traces, the line that was running. Open a row for the whole stack.",
    render: Caller,
  },
  {
    key: "through",
    label: "Through",
    kind: "text",
    width: 260,
    help: "The frames in which it differs from other stacks of this name and module.",
  },
  {
    key: "backward_of",
    label: "Backward of",
    kind: "text",
    help: "These calls ran in the backward pass. The stack is that of this forward operator.",
  },
  { key: "module", label: "Module", kind: "text", help: "The innermost module in the stack." },
  { key: "calls", label: "Calls", kind: "count" },
  { key: "host_total_ns", label: "Host total", kind: "time", bar: "host" },
  { key: "device_total_ns", label: "Device total", kind: "time", bar: "device" },
  LONGEST_CALL as Column<CallStackRow>,
];

function stackText({ frames, name }: CallStackRow): string {
  const lines = frames.map((frame) => {
    const { head, file } = splitFrame(frame);
    return file ? `${file}  ${head}` : frame;
  });
  return lines.join("\n") || name;
}

interface Props {
  /** The table's id. */
  id: string;
  of: CallStackParameters;
  onDevice: boolean;
}

/** Give it a key, so that an opened stack closes when it shows something else. */
export function StackTable({ id, of, onDevice }: Props) {
  const [open, setOpen] = useState<CallStackRow>();
  const isOpen = (row: CallStackRow) => row.longest_event === open?.longest_event;
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (open) box.current?.querySelector("pre")?.scrollIntoView({ block: "nearest" });
  }, [open]);
  const outline = useView("call_stacks", { ...of, ...WITHOUT_ROWS }).data;
  return (
    <div class="module-stacks stack" ref={box}>
      {outline?.notes.map((note) => (
        <Note key={note} reason={note} />
      ))}
      {outline?.absent ? (
        <Note {...outline.absent} />
      ) : (
        <Table
          label="Call stacks"
          id={id}
          toolbar={<h3>Call stacks</h3>}
          source={viewRows("call_stacks", of)}
          columns={COLUMNS}
          sort={onDevice ? "device_total_ns" : "host_total_ns"}
          maxRows={ROWS}
          onOpen={(row) => setOpen(isOpen(row) ? undefined : row)}
          isOpen={isOpen}
        />
      )}
      {open && <CodeBlock code={stackText(open)} label="Copy stack" />}
    </div>
  );
}

export function CallStacks({ name, outline }: DetailProps) {
  // A graph's functions are not called from Python one by one.
  if (outline.groupings.includes("instance")) return null;
  const onDevice = Boolean(outline.device_ns);
  return <StackTable key={name} id="operator.stacks" of={{ operator: name }} onDevice={onDevice} />;
}
