import { Icon } from "../components/Icon";
import { Explained, tip } from "../components/Tooltip";
import { plural } from "../format/numbers";
import type { Row } from "./rows";

const LAYERS = { work: "", python: "frames", marks: "marks" };

function Label({ row, onToggle }: { row: Row; onToggle: (key: string) => void }) {
  const { key, label, track, group, rank, open } = row;
  const layer = track && LAYERS[track.layer];
  const name = layer ? `${label} · ${layer}` : label;
  const help = track
    ? `${plural(track.events, "event")} in ${plural(track.lanes, "lane")}`
    : rank?.help;
  const text = (
    <>
      <span class="ellipsis">{label}</span>
      {layer && <span class="muted">{layer}</span>}
      {rank && <span class="trace-hidden muted">{rank.note}</span>}
      {track && open === false && <span class="trace-hidden muted">+{track.lanes - 1}</span>}
    </>
  );
  const explained = tip(<Explained title={name} help={help} />);
  return (
    <div
      class={rank ? "trace-label rank" : group ? "trace-label group" : "trace-label"}
      style={{ top: `${row.top}px`, height: `${row.height}px` }}
    >
      {open === undefined ? (
        <div {...explained}>{text}</div>
      ) : (
        <button
          type="button"
          aria-label={name}
          aria-expanded={open}
          onClick={() => onToggle(key)}
          {...explained}
        >
          <Icon name={open ? "down" : "right"} />
          {text}
        </button>
      )}
    </div>
  );
}

export function TrackLabels(props: { rows: readonly Row[]; onToggle: (key: string) => void }) {
  return (
    <>
      {props.rows.map((row) => (
        <Label key={row.key} row={row} onToggle={props.onToggle} />
      ))}
    </>
  );
}
