import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { TableQuery } from "../../api/client";
import { queryRows } from "../../api/rows";
import type { ModuleRow } from "../../api/types";
import { Icon } from "../../components/Icon";
import { SearchBox } from "../../components/SearchBox";
import { type Column, type RowSource, viewRows } from "../../components/table";
import { chooseColumns, isQuantity } from "../../components/table/columns";
import { Grid } from "../../components/table/Grid";
import { ColumnMenu, ExportMenu } from "../../components/table/Menus";
import { formatCount, plural } from "../../format/numbers";
import { navigate, useUrlState } from "../../state/url";
import { timeColumns } from "./columns";
import { buildTree, firstLevels, type TreeRow, visibleRows } from "./tree";

interface Props {
  rows: readonly ModuleRow[];
  isGraph: boolean;
  toolbar: ComponentChildren;
  footer: ComponentChildren;
}

const INDENT = 16;
const ignore = () => {};
const flipped = (items: readonly string[], item: string) =>
  items.includes(item) ? items.filter((other) => other !== item) : [...items, item];

/** The changes to the URL that search the tree. */
export const searchFor = (text: string) => ({
  "module.search": text,
  "module.found.expanded": null,
});

function Branch({ row, onToggle }: { row: TreeRow; onToggle: () => void }) {
  const style = { paddingLeft: `${row.depth * INDENT}px` };
  const showsClass = row.class_name && !row.name.startsWith(row.class_name);
  const name = (
    <span class="ellipsis">
      {row.name} {showsClass && <span class="muted">{row.class_name}</span>}
    </span>
  );
  if (row.open === undefined) {
    return (
      <span class="module-branch leaf" style={style}>
        {name}
      </span>
    );
  }
  return (
    <button
      type="button"
      class="module-branch"
      style={style}
      aria-expanded={row.open}
      onClick={onToggle}
    >
      <Icon name={row.open ? "down" : "right"} size={14} />
      {name}
    </button>
  );
}

/** Not a `Table`, which would start again from the top whenever a row folds. */
export function ModuleTree({ rows, isGraph, toolbar, footer }: Props) {
  const [search] = useUrlState("module.search");
  const [sortKey] = useUrlState("module.sort");
  const [order] = useUrlState("module.order");
  const [levelsText] = useUrlState("module.levels");
  const [toggledText, setToggled] = useUrlState("module.columns", "", "replace");
  // A search has its own folding, so that the tree is as it was afterwards.
  const foldingKey = search.trim() ? "module.found.expanded" : "module.expanded";
  const [exceptionsText, setExceptions] = useUrlState(foldingKey, "", "replace");
  const exceptions = exceptionsText.split(",").filter(Boolean);

  const [tree, usualLevels, whole] = useMemo(
    () => [buildTree(rows), firstLevels(rows), queryRows(rows, { limit: 0 }).page] as const,
    [rows],
  );
  const levels = levelsText === "all" ? Infinity : Number(levelsText) || usualLevels;
  const name: Column<TreeRow> = {
    key: "path",
    label: isGraph ? "Scope" : "Module",
    kind: "name",
    render: (row) => (
      <Branch row={row} onToggle={() => setExceptions(flipped(exceptions, row.id).join())} />
    ),
  };
  const toggled = toggledText.split(",").filter(Boolean);
  const columns = [name, ...(timeColumns(isGraph) as Column<TreeRow>[])];
  const { available, shown } = chooseColumns(columns, whole.filled, toggled);
  const sort = available.find(({ key }) => key === sortKey)?.key;
  const query: TableQuery = {
    ...(sort && { sort, order: order === "asc" ? "asc" : "desc" }),
    ...(search.trim() && { search }),
  };

  const key = JSON.stringify([query, String(levels), exceptions]);
  const source = useMemo((): RowSource<TreeRow> & { count: number } => {
    const visible = visibleRows(tree, query, { levels, toggled: exceptions });
    const page = { ...whole, matched: visible.length };
    return {
      key,
      count: visible.length,
      fetch: async ({ offset = 0, limit = visible.length }) => ({
        rows: visible.slice(offset, offset + limit),
        page,
      }),
    };
  }, [tree, key]);

  // A third click returns to the order in which the modules ran.
  const onSort = (column: Column<TreeRow>) => {
    const [first, second] = isQuantity(column.kind) ? ["desc", "asc"] : ["asc", "desc"];
    const next = column.key !== sort ? first : query.order === first ? second : null;
    navigate({ "module.sort": next && column.key, "module.order": next });
  };
  const isAllOpen = source.count === rows.length;
  const foldAll = () =>
    navigate({ "module.expanded": null, "module.levels": isAllOpen ? "1" : "all" }, "replace");

  return (
    <div class="table grow">
      <div class="table-toolbar row">
        {toolbar}
        {!query.search && tree.length < rows.length && (
          <button type="button" class="button quiet" onClick={foldAll}>
            {isAllOpen ? "Collapse all" : "Expand all"}
          </button>
        )}
        <span class="grow" />
        <SearchBox
          label="Search"
          value={search}
          onChange={(text) => navigate(searchFor(text), "replace")}
        />
        <ColumnMenu
          available={available}
          shown={shown}
          onToggle={(column) => setToggled(flipped(toggled, column).join())}
        />
        <ExportMenu
          label="Modules"
          source={viewRows("modules") as RowSource<TreeRow>}
          unfolded={source}
          {...{ query, available, shown }}
        />
      </div>
      <Grid
        label="Modules"
        columns={shown}
        page={{ ...whole, total: source.count }}
        onMatched={ignore}
        {...{ source, query, onSort }}
      />
      <div class="table-footer">
        <span class="muted" role="status">
          {!isAllOpen && `${formatCount(source.count)} of `}
          {plural(rows.length, isGraph ? "scope" : "module")}
        </span>
        {footer}
      </div>
    </div>
  );
}
