// biome-ignore-all lint/a11y/useFocusableInteractive: the grid keeps the focus and names the active cell
// biome-ignore-all lint/a11y/useKeyWithClickEvents: the grid handles the keys of all its cells
import { useEffect, useId, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { TableQuery } from "../../api/client";
import type { Page } from "../../api/types";
import { shortenNames } from "../../format/names";
import { Icon } from "../Icon";
import { hideTooltip, showTooltip, tip } from "../Tooltip";
import { useSize } from "../useSize";
import { CellContent, explain } from "./Cell";
import { type Column, columnSize, isQuantity } from "./columns";
import { type CellPlace, HEADER_HEIGHT, moveCell, ROW_HEIGHT, rowWindow } from "./scrolling";
import type { RowSource } from "./sources";
import { useRows } from "./useRows";

interface Props<Row> {
  label: string;
  source: RowSource<Row>;
  columns: readonly Column<Row>[];
  page: Page;
  query: TableQuery;
  maxRows?: number;
  empty?: string;
  onSort: (column: Column<Row>) => void;
  onMatched: (count: number | undefined) => void;
  onOpen?: (row: Row) => void;
  isOpen?: (row: Row) => boolean;
}

const CONTROLS = "a, button";

/** The scrolling part of a table. Only the rows in view exist in the document. */
export function Grid<Row>(props: Props<Row>) {
  const { source, columns, page, query, maxRows, onSort, onMatched, onOpen, isOpen } = props;
  const id = useId();
  const [scroller, size] = useSize<HTMLDivElement>();
  const [scrollTop, setScrollTop] = useState(0);
  const [active, setActive] = useState<CellPlace>({ row: 0, column: 0 });
  const [count, setCount] = useState(page.total);

  const viewport = Math.max(ROW_HEIGHT, size.height - HEADER_HEIGHT);
  const view = rowWindow(count, viewport, scrollTop);
  const rows = useRows(source, query, view.first, Math.max(0, view.end - 1));
  const cellId = ({ row, column }: CellPlace) => `${id}-${row}-${column}`;
  const scrollTo = (top: number) => {
    scroller.current?.scrollTo({ top });
    setScrollTop(top);
  };

  useLayoutEffect(() => {
    if (rows.matched !== undefined) setCount(rows.matched);
    onMatched(rows.matched);
  }, [rows.matched, onMatched]);

  // Scroll to the top when the order changes.
  useLayoutEffect(() => {
    scrollTo(0);
    setActive((cell) => ({ ...cell, row: Math.min(cell.row, 0) }));
  }, [query.sort, query.order, query.search]);

  // Keeps the opened row in sight when its details take room, and when a link leads to it.
  const isFilled = rows.blocks.size > 0;
  useLayoutEffect(() => {
    if (!isOpen) return;
    const current = rows.rowAt(active.row);
    const row = current && isOpen(current) ? active.row : rows.blocks.get(0)?.findIndex(isOpen);
    if (row === undefined || row < 0) return;
    setActive((cell) => (cell.row === row ? cell : { ...cell, row }));
    scrollTo(view.reveal(row));
  }, [viewport, isFilled]);

  useEffect(() => {
    const cell = document.getElementById(cellId(active));
    const column = columns[active.column];
    if (!cell || !column || !scroller.current?.matches(".keyboard:focus")) return;
    cell.scrollIntoView({ block: "nearest", inline: "nearest" });
    // A name's tooltip would hide the rows that the reader is moving through.
    if (active.row >= 0 && column.kind === "name") return;
    showTooltip(explain(column, rows.rowAt(active.row)), cell.getBoundingClientRect());
  }, [active]);

  // The grid is one tab stop. Arrow keys reach a cell's link, and Enter follows it.
  useLayoutEffect(() => {
    for (const control of scroller.current?.querySelectorAll<HTMLElement>(CONTROLS) ?? [])
      control.tabIndex = -1;
  });

  const nameKeys = columns.filter(({ kind }) => kind === "name").map(({ key }) => key);
  const names = useMemo(() => {
    const held = [...rows.blocks.values()].flat();
    return shortenNames(nameKeys.flatMap((key) => held.map((row) => String(row[key]))));
  }, [rows.blocks, nameKeys.join()]);

  const [byKeyboard, setByKeyboard] = useState(true);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.altKey || event.metaKey) return;
    const last = { row: count - 1, column: columns.length - 1 };
    const next = moveCell(event.key, active, last, Math.floor(viewport / ROW_HEIGHT));
    const [row, column] = [rows.rowAt(active.row), columns[active.column]];
    const link = document.getElementById(cellId(active))?.querySelector<HTMLElement>(CONTROLS);
    if (next) {
      // A click may have left the focus on a control in a cell.
      scroller.current?.focus({ preventScroll: true });
      setActive(next);
      if (next.row >= 0) scrollTo(view.reveal(next.row));
    } else if (event.key !== "Enter" && event.key !== " ") return;
    else if (event.target !== event.currentTarget) return;
    else if (link) link.click();
    else if (row) onOpen?.(row);
    else if (active.row < 0 && column) onSort(column);
    setByKeyboard(true);
    event.preventDefault();
  };

  const cellProps = (column: Column<Row>, place: CellPlace, row?: Row) => ({
    id: cellId(place),
    class: `cell ${column.bar ? "barred" : isQuantity(column.kind) ? "numeric" : ""}`,
    "data-active": cellId(place) === cellId(active),
    onPointerDown() {
      setByKeyboard(false);
      setActive(place);
    },
    ...tip(() => explain(column, row)),
  });

  const header = columns.map((column, index) => {
    const order = query.order === "asc" ? "ascending" : "descending";
    const isSorted = query.sort === column.key;
    return (
      <div
        key={column.key}
        role="columnheader"
        aria-sort={isSorted ? order : undefined}
        onClick={() => onSort(column)}
        {...cellProps(column, { row: -1, column: index })}
      >
        <span>{column.label}</span>
        {isSorted && <Icon name={order === "ascending" ? "sortUp" : "sortDown"} size={12} />}
      </div>
    );
  });

  const body = Array.from({ length: Math.max(0, view.end - view.first) }, (_, place) => {
    const index = view.first + place;
    const row = rows.rowAt(index);
    if (!row) return <div key={index} class="grid-row pending" />;
    // Selecting text with the mouse ends in a click too.
    const onClick = () => getSelection()?.isCollapsed !== false && onOpen?.(row);
    return (
      <div
        key={index}
        role="row"
        class="grid-row"
        aria-rowindex={index + 2}
        aria-selected={isOpen?.(row)}
        onClick={onClick}
      >
        {columns.map((column, at) => (
          <div
            key={column.key}
            role="gridcell"
            {...cellProps(column, { row: index, column: at }, row)}
          >
            {at === 0 && onOpen && <Icon name="right" size={12} />}
            <CellContent
              row={row}
              column={column}
              maximum={page.maxima[column.key]}
              names={names}
            />
          </div>
        ))}
      </div>
    );
  });

  // On a phone, names leave room for the first figures.
  const sizes = columns
    .map(columnSize)
    .map(({ least, grow }) => ({ least: `min(${least}px, 45vw)`, grow }));
  const style = {
    "--tracks": sizes.map(({ least, grow }) => `minmax(${least}, ${grow}fr)`).join(" "),
    "--least-width": `calc(${sizes.map(({ least }) => least).join(" + ")})`,
    "--row-height": `${ROW_HEIGHT}px`,
    "--header-height": `${HEADER_HEIGHT}px`,
    maxHeight: maxRows && `${HEADER_HEIGHT + (maxRows + 0.5) * ROW_HEIGHT}px`,
  };
  return (
    <div
      ref={scroller}
      class={`grid ${maxRows ? "" : "grow"} ${onOpen ? "opens" : ""} ${byKeyboard ? "keyboard" : ""}`}
      style={style}
      role="grid"
      tabIndex={0}
      aria-label={props.label}
      aria-rowcount={count + 1}
      aria-busy={rows.stale}
      aria-activedescendant={cellId(active)}
      onKeyDown={onKeyDown}
      onBlur={() => {
        hideTooltip();
        setByKeyboard(true);
      }}
      onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
    >
      <div class="grid-row grid-header" role="row" aria-rowindex={1}>
        {header}
      </div>
      {rows.error || count === 0 ? (
        <p class="grid-note" role="status">
          {rows.error ??
            (query.search ? `No row matches “${query.search}”.` : (props.empty ?? "No rows."))}
        </p>
      ) : (
        <div class="grid-body" role="rowgroup" style={{ height: `${view.height}px` }}>
          <div style={{ translate: `0 ${view.offset}px` }}>{body}</div>
        </div>
      )}
    </div>
  );
}
