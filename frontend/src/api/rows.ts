// Sorts, searches and pages rows that are already in the page, as the server would.
import { matcher, rowText } from "../format/search";
import type { TableQuery } from "./client";
import type { Page } from "./types";

const cell = (row: object, column: string) => (row as Record<string, unknown>)[column] ?? null;

function compare(a: unknown, b: unknown): number {
  if (Array.isArray(a) && Array.isArray(b)) {
    const differences = a.slice(0, b.length).map((item, index) => compare(item, b[index]));
    return differences.find(Boolean) ?? a.length - b.length;
  }
  if (typeof a !== "string" || typeof b !== "string") return Number(a) - Number(b);
  const [left, right] = [a.toLowerCase(), b.toLowerCase()];
  return left < right ? -1 : Number(left > right);
}

function sorted<Row extends object>(rows: Row[], column: string, sign: number): Row[] {
  const known = rows.filter((row) => cell(row, column) !== null);
  known.sort((a, b) => sign * compare(cell(a, column), cell(b, column)));
  return known.concat(rows.filter((row) => cell(row, column) === null));
}

function describe(rows: readonly object[]): Pick<Page, "maxima" | "filled"> {
  const maxima: Record<string, number> = {};
  const filled = new Set<string>();
  for (const row of rows) {
    for (const [column, value] of Object.entries(row)) {
      if (value !== null && value !== undefined) filled.add(column);
      if (typeof value === "number") maxima[column] = Math.max(maxima[column] ?? value, value);
    }
  }
  return { maxima, filled: [...filled] };
}

export function queryRows<Row extends object>(
  all: readonly Row[],
  { sort, order, search, offset = 0, limit = all.length }: TableQuery,
): { rows: Row[]; page: Page } {
  const isFound = matcher(search ?? "");
  const found = search ? all.filter((row) => isFound(rowText(row))) : [...all];
  const ordered = sort ? sorted(found, sort, order === "asc" ? 1 : -1) : found;
  return {
    rows: ordered.slice(offset, offset + limit),
    page: { total: all.length, matched: found.length, offset, ...describe(all) },
  };
}
