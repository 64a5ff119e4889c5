import { clip, type ShortName } from "../format/names";
import "./cards.css";

/** In a narrow cell the head is cut first, since the hints are what tells names apart. */
export function Name({ short: { head, hints } }: { short: ShortName }) {
  if (!hints.length) return <span class="ellipsis">{head}</span>;
  return (
    <span class="name" style={{ "--head-width": `${head.length + 1}ch` }}>
      <span class="name-head ellipsis">{head}</span>{" "}
      <span class="name-hints ellipsis muted">{hints.join(", ")}</span>
    </span>
  );
}

const TOOLTIP_NAME_LENGTH = 500;

export function WholeName({ name }: { name: string }) {
  return <code>{clip(name, TOOLTIP_NAME_LENGTH)}</code>;
}
