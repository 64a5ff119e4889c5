/** A name this long may not fit its picker. */
const LONG = 24;
/** A shorter end costs little room, and may tell the reader something. */
const LEAST_SHARED = 8;

/** The words that most long names end in, this one among them. They tell few apart. */
export function sharedEnd(name: string, names: readonly string[]): string {
  const long = [...new Set(names)].filter((other) => other.length > LONG);
  if (name.length <= LONG || long.length < 2) return "";
  const ends = [...name.matchAll(/(?<=.)[-_/.,\s]/g)].map(({ index }) => name.slice(index));
  const shared =
    ends.find((end) => 2 * long.filter((other) => other.endsWith(end)).length > long.length) ?? "";
  return shared.length < LEAST_SHARED ? "" : shared;
}
