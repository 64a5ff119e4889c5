import { expect, test } from "vitest";
import { formatBytes, formatPercent, formatTime, QUANTITIES, ticks } from "./numbers";
import { formatShapes } from "./shapes";
import cases from "./shared-cases.json";

test.each([
  [0, "0"],
  [7, "7 ns"],
  [999, "999 ns"],
  [1000, "1.00 µs"],
  [999_499, "999 µs"],
  [999_500, "1.00 ms"],
  [177_649_000, "178 ms"],
  [-2_500_000, "-2.50 ms"],
  [4_321_000_000_000, "4,321 s"],
  [null, "–"],
])("%s ns reads %s", (ns, text) => expect(formatTime(ns)).toBe(text));

test.each([
  [512, "512 B"],
  [1010, "0.986 KiB"],
  [3 * 2 ** 30, "3.00 GiB"],
])("%s bytes read %s", (bytes, text) => expect(formatBytes(bytes)).toBe(text));

test.each(cases.shares)("a share of %s reads %s, as in Python", (share, text) =>
  expect(formatPercent(Number(share))).toBe(text),
);

test("the exact form keeps every digit", () => {
  expect(QUANTITIES.time.exact(123_456_789_012_345)).toBe("123,456,789,012,345 ns");
});

test("an axis reaches the maximum in a few round steps", () => {
  expect(ticks(187)).toEqual([0, 50, 100, 150, 200]);
  expect(ticks(40)).toEqual([0, 10, 20, 30, 40]);
  expect(ticks(0)).toEqual([0, 1]);
});

test.each([
  ["[[8, 3], [3], [], []]", "[8×3] [3]"],
  ["[[], [4, 4]]", "[] [4×4]"],
  ["[[[2, 2], [5]], []]", "[[2×2] [5]]"],
  ["[[]]", "[]"],
  ["(8, 3)", "(8, 3)"],
])("shapes %s read %s", (shapes, text) => expect(formatShapes(shapes)).toBe(text));
