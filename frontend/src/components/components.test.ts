import { expect, test } from "vitest";
import { downsample } from "./chartColumns";
import { type Column, chooseColumns } from "./table/columns";
import { delimitedText, plainCells } from "./table/files";
import { moveCell, ROW_HEIGHT, rowWindow } from "./table/scrolling";

type Row = { name: string; time: number | null; grid: number[] };
const COLUMNS: Column<Row>[] = [
  { key: "name", label: "Name", kind: "name" },
  { key: "time", label: "Time", kind: "time" },
  { key: "grid", label: "Grid", kind: "text", hidden: true },
];

test("columns without values are not offered, and the reader's choice reverses a default", () => {
  const shown = (filled: string[], toggled: string[]) =>
    chooseColumns(COLUMNS, filled, toggled).shown.map(({ key }) => key);
  expect(shown(["name", "grid"], [])).toEqual(["name"]);
  expect(shown(["name", "time", "grid"], ["time", "grid"])).toEqual(["name", "grid"]);
});

test("exported numbers are plain and exported text is never a formula", () => {
  const rows = [
    { name: "=SUM(A1)", time: -1234567, grid: [2, 1] },
    { name: 'f<a, "b">', time: null, grid: [1] },
  ];
  expect(delimitedText(plainCells(COLUMNS, rows), ",")).toBe(
    `Name,Time (ns),Grid\n'=SUM(A1),-1234567,2 × 1\n"f<a, ""b"">",,1\n`,
  );
});

test.each([3, 100_000, 5_000_000])("each of %s rows can be brought wholly into view", (count) => {
  const viewport = 600;
  for (const row of [0, Math.floor(count / 2), count - 1]) {
    const scrollTop = rowWindow(count, viewport, 0).reveal(row);
    const { first, end, offset } = rowWindow(count, viewport, scrollTop);
    const top = offset + (row - first) * ROW_HEIGHT - scrollTop;
    expect(end - first).toBeLessThan(40);
    expect(first <= row && row < end).toBe(true);
    expect(top).toBeGreaterThanOrEqual(0);
    expect(top + ROW_HEIGHT).toBeLessThanOrEqual(viewport + 0.01);
  }
});

test("keys stop at the header and at the last cell", () => {
  const last = { row: 9, column: 2 };
  expect(moveCell("ArrowUp", { row: -1, column: 1 }, last, 5)).toEqual({ row: -1, column: 1 });
  expect(moveCell("PageDown", { row: 7, column: 2 }, last, 5)).toEqual(last);
  expect(moveCell("x", last, last, 5)).toBeUndefined();
});

test("thinning a chart keeps the one slow step", () => {
  const totals = Array.from({ length: 1000 }, (_, index) => (index === 617 ? 90 : 10));
  const { size, tallest } = downsample(totals, 180);
  expect([size, tallest.length]).toEqual([6, 167]);
  expect(tallest).toContain(617);
  expect(downsample([4], 180)).toEqual({ size: 1, tallest: [0] });
});
