import type { BenchmarkRow, ProfileInfo } from "../../api/types";
import { formatCount, plural } from "../../format/numbers";

/** Groups the variants that were measured under the same conditions, in the file's order. */
export function casesOf(rows: readonly BenchmarkRow[]): BenchmarkRow[][] {
  const cases = new Map<number, BenchmarkRow[]>();
  for (const row of rows) {
    if (!cases.get(row.case)?.push(row)) cases.set(row.case, [row]);
  }
  return [...cases.values()];
}

export const conditionsOf = ({ device, threads }: BenchmarkRow) =>
  [device, threads && plural(threads, "thread")].filter(Boolean).join(", ");

export const formatRatio = (ratio: number) =>
  `${ratio < 99.5 ? ratio.toPrecision(3) : formatCount(Number(ratio.toPrecision(3)))}×`;

export const folderOf = (info: ProfileInfo) => info.files[0]?.replace(/[^/]*$/, "") ?? "";

/** Finds a row's trace among the logdir's profiles. It may have been deleted or not copied. */
export function traceFinder(benchmark: ProfileInfo, all: readonly ProfileInfo[]) {
  const folder = folderOf(benchmark);
  const ids = new Map(all.filter((info) => !info.error).map((info) => [info.files[0], info.id]));
  return (row?: BenchmarkRow) => (row?.trace ? ids.get(folder + row.trace) : undefined);
}

export type TraceFinder = ReturnType<typeof traceFinder>;
