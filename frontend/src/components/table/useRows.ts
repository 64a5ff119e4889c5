import { useEffect, useState } from "preact/hooks";
import { generation, type TableQuery } from "../../api/client";
import type { RowSource } from "./sources";

const BLOCK = 200;
/** A delay before fetching, since dragging the scroll bar passes many blocks of rows. */
const SETTLE_MS = 60;

interface LoadedBlocks<Row> {
  key: string;
  matched?: number;
  blocks: ReadonlyMap<number, Row[]>;
  error?: string;
}

/** Holds the rows from `first` to `last`, fetched in blocks. Other blocks are dropped. */
export function useRows<Row>(
  source: RowSource<Row>,
  query: TableQuery,
  first: number,
  last: number,
) {
  const key = JSON.stringify([source.key, query, generation.value]);
  const [held, setHeld] = useState<LoadedBlocks<Row>>({ key: "", blocks: new Map() });
  const from = Math.floor(first / BLOCK);
  const to = Math.floor(last / BLOCK);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const kept = held.key === key ? held.blocks : undefined;
    const load = async () => {
      let matched = held.matched;
      const wanted = Array.from({ length: to - from + 1 }, (_, index) => from + index);
      const block = async (index: number): Promise<[number, Row[]]> => {
        const rows = kept?.get(index);
        if (rows) return [index, rows];
        const range = { offset: index * BLOCK, limit: BLOCK };
        const answer = await source.fetch({ ...query, ...range }, { signal });
        matched = answer.page.matched;
        return [index, answer.rows];
      };
      try {
        const blocks = new Map(await Promise.all(wanted.map(block)));
        if (!signal.aborted) setHeld({ key, matched, blocks });
      } catch (error) {
        if (!signal.aborted) setHeld({ key, blocks: new Map(), error: (error as Error).message });
      }
    };
    const timer = setTimeout(load, kept ? SETTLE_MS : 0);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [key, from, to]);

  return {
    blocks: held.blocks,
    matched: held.matched,
    error: held.error,
    stale: held.key !== key,
    rowAt: (index: number) => held.blocks.get(Math.floor(index / BLOCK))?.[index % BLOCK],
  };
}
