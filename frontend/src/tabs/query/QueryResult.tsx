import { useMemo } from "preact/hooks";
import type { SqlParameters, SqlResult } from "../../api/types";
import { useView } from "../../api/useView";
import { Message, Progress } from "../../components/States";
import { openTab } from "../../components/TabLink";
import { Table, viewRows } from "../../components/table";
import { type RowSource, WITHOUT_ROWS } from "../../components/table/sources";
import { plural } from "../../format/numbers";
import { columnsOf, destinationOf, isEventColumn, type Row } from "./columns";

/** Tables hide a column without values, but one that a query asked for stays. */
function withEveryColumn(source: RowSource<Row>, filled: string[]): RowSource<Row> {
  return {
    ...source,
    async fetch(query, options) {
      const answer = await source.fetch(query, options);
      return { ...answer, page: { ...answer.page, filled } };
    },
  };
}

function Rows({ parameters, result }: { parameters: SqlParameters; result: SqlResult }) {
  const columns = useMemo(() => columnsOf(result), [result]);
  const names = result.columns.map(({ name }) => name);
  const ids = result.columns.filter(isEventColumn);
  const open = (row: Row) => {
    const found = ids.map(({ name }) => destinationOf(row[name], result.profiles)).find(Boolean);
    if (found) openTab(found);
  };
  return (
    <Table
      label="Query result"
      id="query"
      source={withEveryColumn(viewRows("sql", parameters), names)}
      columns={columns}
      onOpen={ids.length ? open : undefined}
      toolbar={
        <span class="muted ellipsis">
          Over {plural(result.profiles.length, "profile")}.
          {ids.length > 0 && " A row opens its event in Trace."}
        </span>
      }
      footer={result.truncated && <strong>The query gives more, which are left out.</strong>}
    />
  );
}

export function QueryResult(parameters: Pick<SqlParameters, "query" | "scope">) {
  const { data, error, stale, loading } = useView("sql", { ...parameters, ...WITHOUT_ROWS });
  if (error) {
    return (
      <Message tone="error" title="The query has no answer">
        {/* A syntax error points to its place with a caret on the next line. */}
        <pre class="query-error">{error}</pre>
      </Message>
    );
  }
  if (!data || stale) return <Progress loading={loading} />;
  return <Rows parameters={parameters} result={data} />;
}
