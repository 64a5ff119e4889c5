export const ROW_HEIGHT = 30;
export const HEADER_HEIGHT = 32;
/** Browsers cap an element's height. Past this, a pixel of scrolling moves more than a pixel. */
const MAX_PIXELS = 15_000_000;
const SPARE_ROWS = 8;

/** Which rows to draw and where, for a viewport of this height below the header. */
export function rowWindow(count: number, viewport: number, scrollTop: number) {
  const whole = count * ROW_HEIGHT;
  const height = Math.min(whole, MAX_PIXELS);
  const speed = whole > height ? (whole - viewport) / (height - viewport) : 1;
  const scrolled = Math.max(0, Math.min(scrollTop, height - viewport));
  const position = scrolled * speed;
  const first = Math.max(0, Math.floor(position / ROW_HEIGHT) - SPARE_ROWS);
  const end = Math.min(count, Math.ceil((position + viewport) / ROW_HEIGHT) + SPARE_ROWS);
  return {
    height,
    first,
    end,
    offset: first * ROW_HEIGHT - position + scrolled,
    /** The nearest scroll position that shows the whole of a row. */
    reveal(row: number): number {
      const top = row * ROW_HEIGHT;
      return Math.min(top, Math.max(position, top + ROW_HEIGHT - viewport)) / speed;
    },
  };
}

/** Row -1 is the header. */
export interface CellPlace {
  row: number;
  column: number;
}

/** Where a key takes the active cell; undefined if it is not a key for moving. */
export function moveCell(key: string, from: CellPlace, last: CellPlace, page: number) {
  const moves: Record<string, Partial<CellPlace>> = {
    ArrowUp: { row: from.row - 1 },
    ArrowDown: { row: from.row + 1 },
    ArrowLeft: { column: from.column - 1 },
    ArrowRight: { column: from.column + 1 },
    PageUp: { row: Math.max(0, from.row - page) },
    PageDown: { row: from.row + page },
    Home: { row: 0 },
    End: { row: last.row },
  };
  if (!moves[key]) return undefined;
  const { row, column } = { ...from, ...moves[key] };
  return {
    row: Math.max(-1, Math.min(row, last.row)),
    column: Math.max(0, Math.min(column, last.column)),
  };
}
