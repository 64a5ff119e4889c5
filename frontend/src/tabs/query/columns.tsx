import type { QueriedProfile, ResultColumn, SqlResult } from "../../api/types";
import { type Destination, TabLink } from "../../components/TabLink";
import type { Column } from "../../components/table";
import { formatCount, MISSING } from "../../format/numbers";

export type Row = Record<string, unknown>;

const INTEGER = /^U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)$/;
const FRACTION = /^(FLOAT|DOUBLE)$/;
/** A name that repeats in a result gets a number. */
const EVENT_ID = /^(id|parent|launch|operator|event|\w+_event)(_\d+)?$/i;
const SHORT_TEXT = /^(kind|phase|device|profile|process|thread|source|flaw)$/;

export const isEventColumn = ({ name, type }: ResultColumn) =>
  INTEGER.test(type) && EVENT_ID.test(name);

/** Undefined for what the timeline does not hold, such as a memory event. */
export function destinationOf(
  id: unknown,
  profiles: readonly QueriedProfile[],
): Destination | undefined {
  if (typeof id !== "number") return undefined;
  const owner = profiles.find(({ first_id, spans }) => id >= first_id && id < first_id + spans);
  return owner && { tab: "trace", profile: owner.id, state: { event: `${id - owner.first_id}` } };
}

function EventId({ id, profiles }: { id: unknown; profiles: readonly QueriedProfile[] }) {
  const destination = destinationOf(id, profiles);
  if (!destination) return <span class="muted">{String(id ?? MISSING)}</span>;
  return <TabLink {...destination}>{String(id)}</TabLink>;
}

/** JavaScript rounds a whole number above 2^53. A download has its last digits. */
const whole = (value: unknown) =>
  typeof value !== "number"
    ? MISSING
    : `${Number.isSafeInteger(value) ? "" : "≈ "}${formatCount(value)}`;

function columnOf(column: ResultColumn, profiles: readonly QueriedProfile[]): Column<Row> {
  const { name: key, type } = column;
  const named = { key, label: key };
  if (isEventColumn(column)) {
    const width = profiles.length > 1 ? 130 : 90;
    const render = (row: Row) => <EventId id={row[key]} profiles={profiles} />;
    return { ...named, kind: "text", width, render };
  }
  if (type.endsWith("[]"))
    return { ...named, kind: "text", render: (row) => JSON.stringify(row[key]) };
  if (type === "BOOLEAN" || (type === "VARCHAR" && SHORT_TEXT.test(key)))
    return { ...named, kind: "text", width: 110 };
  if (type === "VARCHAR") return { ...named, kind: "name", width: 170 };
  if (key.endsWith("_ns") && key !== "origin_ns") return { ...named, kind: "time" };
  if (key.endsWith("_bytes")) return { ...named, kind: "bytes" };
  if (FRACTION.test(type)) return { ...named, kind: "number" };
  const render = (row: Row) => <span class="ellipsis">{whole(row[key])}</span>;
  return { ...named, kind: "count", width: Math.max(110, key.length * 7 + 24), render };
}

export const columnsOf = ({ columns, profiles }: SqlResult) =>
  columns.map((column) => columnOf(column, profiles));
