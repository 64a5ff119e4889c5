import { expect, test } from "vitest";
import type { TraceGroup } from "../api/types";
import { gridFor } from "./loader";
import { formatInstant, parseRange, revealing, timeTicks, within, zoomed } from "./range";
import { LANE_HEIGHT, lanesBetween, layOut, placeOf } from "./rows";

test("a window stays on the timeline, and zooms about the pointer", () => {
  expect(within({ from: 900, to: 1200 }, { from: 0, to: 1000 })).toEqual({ from: 700, to: 1000 });
  expect(within({ from: -5, to: 5000 }, { from: -2, to: 9 })).toEqual({ from: -2, to: 9 });
  expect(zoomed({ from: 0, to: 1000 }, 0.1, 0.2)).toEqual({ from: 180, to: 280 });
  expect([parseRange("5", "5"), parseRange("x", "9"), parseRange()]).toEqual(
    Array(3).fill(undefined),
  );
});

test("revealing keeps the zoom where it can", () => {
  const view = { from: 0, to: 1000 };
  expect(revealing(view, { from: 100, to: 200 })).toBe(view);
  expect(revealing(view, { from: 5000, to: 5100 })).toEqual({ from: 4550, to: 5550 });
  expect(revealing(view, { from: 500, to: 501 })).toEqual({ from: 496, to: 505 });
});

test("ticks differ however deep the zoom", () => {
  const labels = timeTicks({ from: 38e9 + 5, to: 38e9 + 45 }, 1000).map(({ label }) => label);
  expect(new Set(labels).size).toBe(9);
  expect(labels[0]).toBe("38.000\u202f000\u202f005 s");
  expect(formatInstant(42_298_505, 1e5)).toBe("42.3 ms");
});

test.each([20, 1999, 1e6 + 0.5, 4e13])("the grid for %d ns covers the view", (length) => {
  for (const width of [300, 1000, 7000]) {
    const { start_ns, pixel_ns, pixels } = gridFor({ from: 777, to: 777 + length }, width);
    expect(start_ns).toBeLessThanOrEqual(777);
    expect(start_ns + pixel_ns * pixels).toBeGreaterThanOrEqual(777 + length);
    expect(pixels).toBeLessThanOrEqual(8192);
  }
});

test("deep Python stacks start folded, and only lanes in sight are wanted", () => {
  const track = { label: "main", layer: "python", first_lane: 5, lanes: 40, events: 99 } as const;
  const groups: TraceGroup[] = [{ label: "host", folded: false, counters: [], tracks: [track] }];
  const sources = [{ key: "a", profile: "a", groups, shift: 0, end: 1 }];
  expect(placeOf(layOut(sources, []), 9)?.foldedIn).toBe("t5");
  expect(placeOf(layOut(sources, ["g0"]), 9)?.foldedIn).toBe("g0");
  const rows = layOut(sources, ["t5"]);
  const top = placeOf(rows, 9)?.top ?? 0;
  expect(lanesBetween(rows, top, top + 2 * LANE_HEIGHT).map(({ lane }) => lane)).toEqual([9, 10]);
});
