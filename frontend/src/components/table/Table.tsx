import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { TableQuery } from "../../api/client";
import { useResource } from "../../api/useView";
import { formatCount, plural } from "../../format/numbers";
import { navigate, useUrlState } from "../../state/url";
import { CodeBlock } from "../Copy";
import { SearchBox } from "../SearchBox";
import { Loaded } from "../States";
import { type Column, chooseColumns, isQuantity } from "./columns";
import { Grid } from "./Grid";
import { ColumnMenu, ExportMenu } from "./Menus";
import { type RowSource, WITHOUT_ROWS } from "./sources";
import "./table.css";

interface Props<Row> {
  /** Names the table for screen readers and in file names. */
  label: string;
  /** Starts with the tab's id. The URL keeps `<id>.sort`, `.order`, `.search`, `.columns`. */
  id: string;
  source: RowSource<Row>;
  columns: readonly Column<Row>[];
  /** The column sorted at first: numbers descending, text ascending. By default none. */
  sort?: keyof Row & string;
  /** Controls or a title, at the left of the search box. */
  toolbar?: ComponentChildren;
  /** Facts about the whole table, beside the count of rows. */
  footer?: ComponentChildren;
  /** Scroll past this many rows. Without it, the table fills a `.panel`. */
  maxRows?: number;
  /** Why the table may have no rows. */
  empty?: string;
  /** Called on a click or Enter on a row. By default, the row's whole name is shown. */
  onOpen?: (row: Row) => void;
  isOpen?: (row: Row) => boolean;
}

const firstOrder = <Row,>(column: Column<Row>) => (isQuantity(column.kind) ? "desc" : "asc");

export function Table<Row>(props: Props<Row>) {
  const { label, id, source, columns, maxRows, empty } = props;
  const [sortKey] = useUrlState(`${id}.sort`);
  const [order] = useUrlState(`${id}.order`);
  const [search, setSearch] = useUrlState(`${id}.search`, "", "replace");
  const [toggledText, setToggled] = useUrlState(`${id}.columns`, "", "replace");
  const [matched, setMatched] = useState<number>();
  const [wholeName, setWholeName] = useState<string>();

  const outline = useResource(source.key, (options) => source.fetch(WITHOUT_ROWS, options));
  const page = outline.stale || outline.data?.absent ? undefined : outline.data?.page;
  const cutFrom = outline.data?.cut_from;
  const toggled = toggledText.split(",").filter(Boolean);
  const { available, shown } = chooseColumns(columns, page?.filled ?? [], toggled);

  const asked = available.find(({ key }) => key === sortKey);
  const sorted = asked ?? available.find(({ key }) => key === props.sort);
  const isChosen = asked && (order === "asc" || order === "desc");
  const query: TableQuery = {
    ...(sorted && { sort: sorted.key, order: isChosen ? order : firstOrder(sorted) }),
    ...(search.trim() && { search }),
  };

  const onSort = (column: Column<Row>) => {
    const reversed = query.order === "asc" ? "desc" : "asc";
    const next = column === sorted ? reversed : firstOrder(column);
    navigate({ [`${id}.sort`]: column.key, [`${id}.order`]: next });
  };
  const onToggle = (key: string) =>
    setToggled(
      (toggled.includes(key) ? toggled.filter((k) => k !== key) : [...toggled, key]).join(),
    );

  const nameKey = columns.find(({ kind }) => kind === "name")?.key;
  const showsNames = nameKey && !props.onOpen;
  const opening = showsNames
    ? {
        onOpen: (row: Row) =>
          setWholeName(row[nameKey] === wholeName ? undefined : String(row[nameKey] ?? "")),
        isOpen: (row: Row) => row[nameKey] === wholeName,
      }
    : { onOpen: props.onOpen, isOpen: props.isOpen };

  const isEmpty = outline.error || (!outline.stale && outline.data?.absent);
  // A short table within a page needs no search, and no count.
  const isLong = !maxRows || search || (page?.total ?? 0) > maxRows;
  return (
    <div class={maxRows ? "table" : "table grow"}>
      <div class="table-toolbar row">
        {props.toolbar}
        <span class="grow" />
        {!isEmpty && (
          <>
            {isLong && <SearchBox label="Search" value={search} onChange={setSearch} />}
            <ColumnMenu available={available} shown={shown} onToggle={onToggle} />
            <ExportMenu
              label={label}
              source={source}
              query={query}
              available={available}
              shown={shown}
            />
          </>
        )}
      </div>
      <Loaded from={outline.stale ? { ...outline, data: undefined } : outline}>
        {({ page }) => (
          <Grid
            key={source.key}
            {...{ label, source, page, query, maxRows, empty, onSort, ...opening }}
            columns={shown}
            onMatched={setMatched}
          />
        )}
      </Loaded>
      {wholeName && <CodeBlock code={wholeName} label="Copy name" />}
      {page && (!maxRows || search || props.footer || cutFrom) && (
        <div class="table-footer">
          <span class="muted" role="status">
            {query.search && matched !== undefined && `${formatCount(matched)} of `}
            {plural(page.total, "row")}
            {cutFrom && `, cut from ${formatCount(cutFrom)} for this report`}
          </span>
          {props.footer}
        </div>
      )}
    </div>
  );
}
