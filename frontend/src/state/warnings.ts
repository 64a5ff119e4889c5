import { computed, signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import type { Notice } from "../api/types";

const lists = signal<readonly { notices: readonly Notice[] }[]>([]);

/** The warnings of every result on the screen, each once. */
export const shownWarnings = computed(() => {
  const all = lists.value.flatMap((list) => list.notices);
  return [...new Map(all.map((notice) => [notice.message, notice])).values()];
});

/** Shows these warnings in the shell while the component is mounted. */
export function useWarnings(notices: readonly Notice[] | undefined): void {
  useLayoutEffect(() => {
    if (!notices?.length) return undefined;
    const entry = { notices };
    lists.value = [...lists.peek(), entry];
    return () => {
      lists.value = lists.peek().filter((list) => list !== entry);
    };
  }, [notices]);
}
