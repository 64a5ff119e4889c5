// Rows in tree order, sorted among siblings, searched and folded.
import type { TableQuery } from "../../api/client";
import { queryRows } from "../../api/rows";
import type { ModuleRow } from "../../api/types";
import { matcher } from "../../format/search";

export interface TreeNode {
  /** Its place among all rows, which names it in the URL. */
  id: string;
  row: ModuleRow;
  children: TreeNode[];
}

export interface TreeRow extends ModuleRow {
  id: string;
  /** Undefined for a row without children. */
  open?: boolean;
}

const COMFORTABLE_ROWS = 40;

export function buildTree(rows: readonly ModuleRow[]): TreeNode[] {
  const roots: TreeNode[] = [];
  const above: TreeNode[] = [];
  for (const [index, row] of rows.entries()) {
    above.length = row.depth;
    const node = { id: String(index), row, children: [] };
    (above.at(-1)?.children ?? roots).push(node);
    above.push(node);
  }
  return roots;
}

/** How many levels to show at first: as many as stay readable, and at least two. */
export function firstLevels(rows: readonly ModuleRow[]): number {
  const sizes: number[] = [];
  for (const { depth } of rows) sizes[depth] = (sizes[depth] ?? 0) + 1;
  let shown = 0;
  const tooMany = sizes.findIndex((size) => {
    shown += size;
    return shown > COMFORTABLE_ROWS;
  });
  return tooMany < 0 ? sizes.length : Math.max(2, tooMany);
}

export interface Folding {
  /** How many levels are open without a search. */
  levels: number;
  /** The ids of rows that the reader has opened or closed against the rule. */
  toggled: readonly string[];
}

/** A search shows what matches and the rows above it. A match opens into all its children. */
export function visibleRows(
  roots: readonly TreeNode[],
  { sort, order, search }: TableQuery,
  { levels, toggled }: Folding,
): TreeRow[] {
  const matches = matcher(search ?? "");
  const isHit = ({ row }: TreeNode) => matches(`${row.name}\n${row.class_name ?? ""}`);
  const leadsToHit = (node: TreeNode): boolean => isHit(node) || node.children.some(leadsToHit);

  function rowsOf(nodes: readonly TreeNode[], isInHit: boolean): TreeRow[] {
    const kept = isInHit ? nodes : nodes.filter(leadsToHit);
    const siblings = kept.map((node) => ({ ...node.row, node }));
    return (sort ? queryRows(siblings, { sort, order }).rows : siblings).flatMap(({ node }) => {
      const { id, row, children } = node;
      const byRule = search ? children.some(leadsToHit) : row.depth + 1 < levels;
      const open = children.length ? byRule !== toggled.includes(id) : undefined;
      return [{ ...row, id, open }, ...(open ? rowsOf(children, isInHit || isHit(node)) : [])];
    });
  }
  return rowsOf(roots, !search);
}
