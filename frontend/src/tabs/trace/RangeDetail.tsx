import type { TraceRangeRow } from "../../api/types";
import { Icon } from "../../components/Icon";
import { type Column, Table, viewRows } from "../../components/table";
import { formatTime } from "../../format/numbers";
import { setSettings } from "../../state/marks";
import { currentProfile } from "../../state/profiles";
import { formatInstant, lengthOf, type Range, shifted } from "../../timeline/range";
import type { Source } from "../../timeline/sources";

interface Props {
  /** On the axis, which shows the open profile's time. */
  range: Range;
  source: Source;
  onOpen: (event: number) => void;
  onZoom: () => void;
  onClose: () => void;
}

const COLUMNS: Column<TraceRangeRow>[] = [
  { key: "name", label: "Name", kind: "name" },
  { key: "kind", label: "Kind", kind: "text", width: 90 },
  { key: "calls", label: "Calls", kind: "count", help: "Events that lie at least partly inside." },
  {
    key: "tracks",
    label: "Tracks",
    kind: "count",
    help: "The threads or streams that it ran on. Their times are added, and so may exceed the range.",
  },
  {
    key: "self_ns",
    label: "Self",
    kind: "time",
    bar: "host",
    help: "Its time inside the range, less that of the calls it made. A Python frame loses only other frames' time.",
  },
  {
    key: "total_ns",
    label: "Total",
    kind: "time",
    bar: "other",
    help: "How long it was running inside the range. A call inside another of the same name counts once.",
  },
];

/** Rounded outwards to a thousandth of its length, so that the times can be read. */
function asWindow(range: Range) {
  const step = 10 ** Math.max(0, Math.floor(Math.log10(lengthOf(range) / 1000)));
  const text = (time: number) => formatInstant(time, step, range.to).replace(/\s/g, "");
  const from = Math.floor(range.from / step) * step;
  return { from: from > 0 ? text(from) : null, to: text(Math.ceil(range.to / step) * step) };
}

export function RangeDetail({ range, source, onOpen, onZoom, onClose }: Props) {
  const { profile, shift, end, rank } = source;
  // A range that lies before a rank's recording holds as little as one after it.
  const own = shifted(range, range.to > shift ? -shift : end - range.from);
  const query = { profile, start_ns: Math.max(own.from, 0), end_ns: own.to };
  const where = rank && (rank.sharesFile ? "on all of the file's ranks " : `on ${rank.label} `);
  const toolbar = (
    <>
      <button type="button" class="button quiet" aria-label="Close the range" onClick={onClose}>
        <Icon name="close" />
      </button>
      <h3 class="ellipsis">
        What ran {where}in {formatTime(lengthOf(range))}{" "}
        <span class="muted">from {formatInstant(range.from, lengthOf(range) / 100)}</span>
      </h3>
      <button type="button" class="button quiet" onClick={onZoom}>
        Zoom to it
      </button>
      <button
        type="button"
        class="button quiet"
        disabled={range.to <= 0}
        onClick={() => setSettings(currentProfile.value?.id, asWindow(range))}
      >
        Limit the other tabs to it
      </button>
    </>
  );
  return (
    <div class="panel trace-range">
      <Table
        label="What ran in the range"
        id="trace.ran"
        source={viewRows("trace_range", query)}
        columns={COLUMNS}
        sort="self_ns"
        toolbar={toolbar}
        footer={<span class="muted">Kinds and tracks overlap, so the rows do not add up.</span>}
        onOpen={(row) => onOpen(row.longest_event)}
      />
    </div>
  );
}
