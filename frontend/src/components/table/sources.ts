import {
  fetchView,
  type RequestOptions,
  type TableQuery,
  type ViewName,
  type ViewQuery,
} from "../../api/client";
import { queryRows } from "../../api/rows";
import { type Query, requestPath, transport } from "../../api/transport";
import type { Page, Views } from "../../api/types";
import { type Answer, withPageState } from "../../api/useView";

export type FileFormat = "csv" | "xlsx";

export interface RowsAnswer<Row> extends Answer {
  rows: Row[];
  page: Page;
  /** In a report, how many rows the table had before it was cut. */
  cut_from?: number;
}

export interface RowSource<Row> {
  /** Changes whenever the rows change. */
  key: string;
  fetch(query: TableQuery, options?: RequestOptions): Promise<RowsAnswer<Row>>;
  /** The profiles or runs that name its files. By default, the open profile. */
  from?: string[];
  fileUrl?(query: TableQuery, format: FileFormat, stem: string): string | undefined;
}

/** Fetches a result's fields other than its rows. `Table` sends it too, so it is cached. */
export const WITHOUT_ROWS = { limit: 1 } as const;

type RowOf<Name extends ViewName> = Views[Name]["result"] extends { rows: (infer Row)[] }
  ? Row
  : never;

/** A view's rows, which the server sorts, searches and pages. */
export function viewRows<Name extends ViewName>(
  name: Name,
  parameters?: ViewQuery<Name>,
): RowSource<RowOf<Name>> {
  const fixed = withPageState(name, parameters) as Query;
  return {
    key: requestPath(name, fixed),
    async fetch(query, options) {
      const answer: unknown = await fetchView(name, { ...fixed, ...query } as never, options);
      return answer as RowsAnswer<RowOf<Name>>;
    },
    from: [fixed.baseline, fixed.profile].filter((side) => typeof side === "string"),
    fileUrl: (query, download, filename) =>
      transport.url?.(name, { ...fixed, ...query, download, filename }),
  };
}

const identities = new WeakMap<object, number>();
let lastIdentity = 0;

/** Rows already in the page. A new array resets the table, so keep it with `useMemo`. */
export function memoryRows<Row extends object>(rows: readonly Row[]): RowSource<Row> {
  if (!identities.has(rows)) identities.set(rows, ++lastIdentity);
  return { key: `rows-${identities.get(rows)}`, fetch: async (query) => queryRows(rows, query) };
}
