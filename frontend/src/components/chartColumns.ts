import type { Part } from "./Bars";

export interface ChartColumn {
  /** On the axis, where there is room. */
  label: string;
  /** In the tooltip. */
  title: string;
  parts: readonly Part[];
  faint?: boolean;
}

/**
 * At most `room` groups of neighbours. Each is drawn as its tallest member, so that one slow step
 * among thousands still shows, and every bar is a real one.
 */
export function downsample(totals: readonly number[], room: number) {
  const size = Math.max(1, Math.ceil(totals.length / Math.max(1, room)));
  const tallest: number[] = [];
  totals.forEach((total, index) => {
    const group = Math.floor(index / size);
    const best = tallest[group];
    if (best === undefined || total > (totals[best] ?? 0)) tallest[group] = index;
  });
  return { size, tallest };
}
