// Merges the heat map's rows into bands, keeping the outliers visible.

export type Cells = readonly (readonly (number | null)[])[];

export const MAX_BANDS = 32;

export interface Band {
  first: number;
  /** One past its last row. */
  end: number;
  /** For each column, the value farthest from that column's median, and the row that has it. */
  cells: ({ value: number; row: number } | null)[];
}

export function columnMedians(cells: Cells): number[] {
  return (cells[0] ?? []).map((_, column) => {
    const values = cells.flatMap((row) => row[column] ?? []).sort((a, b) => a - b);
    return ((values[(values.length - 1) >> 1] ?? 0) + (values[values.length >> 1] ?? 0)) / 2;
  });
}

/** Sizes are powers of two, so that a band tends to hold whole machines. */
export function toBands(cells: Cells, medians: number[], first: number, end: number): Band[] {
  const size = 2 ** Math.max(0, Math.ceil(Math.log2((end - first) / MAX_BANDS)));
  const bands: Band[] = [];
  for (let top = first; top < end; top += size) {
    const bottom = Math.min(top + size, end);
    const farthest = (median: number, column: number) => {
      let found: Band["cells"][number] = null;
      for (let row = top; row < bottom; row++) {
        const value = cells[row]?.[column] ?? null;
        if (value === null) continue;
        if (!found || Math.abs(value - median) > Math.abs(found.value - median))
          found = { value, row };
      }
      return found;
    };
    bands.push({ first: top, end: bottom, cells: medians.map(farthest) });
  }
  return bands;
}

/** The rows that the URL names as `first-end`, or else all of them. */
export function parseRange(text: string, count: number): [number, number] {
  const [, first, end] = (/^(\d+)-(\d+)$/.exec(text) ?? []).map(Number);
  const fits = first !== undefined && end !== undefined && first < end && end <= count;
  return fits ? [first, end] : [0, count];
}
