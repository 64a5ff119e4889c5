// The changes in the URL: each `TARGET=FACTOR`, perhaps with `@RANK`, or a switch's bare name.
import { formatNumber } from "../../format/numbers";
import { useUrlState } from "../../state/url";

export interface Change {
  /** Tells it from the other changes: its text without the factor. */
  key: string;
  target: string;
  /** Undefined for a switch. */
  factor?: number;
  rank: string;
}

export function parseChange(text: string): Change {
  const [, target = text, factor, rank = ""] = /^(.+)=([\d.eE-]+)(@\d+)?$/s.exec(text) ?? [];
  return { key: target + rank, target, factor: factor ? Number(factor) : undefined, rank };
}

export const textOf = ({ target, factor, rank }: Change) =>
  factor === undefined ? target : `${target}=${factor}${rank}`;

export function speedOf(factor: number): string {
  if (factor === 1) return "as measured";
  if (factor === 0) return "no time at all";
  return factor < 1 ? `${formatNumber(1 / factor)}× as fast` : `${formatNumber(factor)}× as long`;
}

/** A link written by hand may hold one change as it is. */
function listIn(text: string): string[] {
  try {
    return [JSON.parse(text)].flat().map(String);
  } catch {
    return text ? [text] : [];
  }
}

export function useChanges() {
  const [text, setText] = useUrlState("whatif.change");
  const changes = listIn(text).map(parseChange);
  const setAll = (next: readonly Change[]) =>
    setText(next.length ? JSON.stringify(next.map(textOf)) : null);
  const others = ({ key }: Change) => changes.filter((each) => each.key !== key);
  return {
    changes,
    setAll,
    /** The newest comes last, and the curve is drawn for it. */
    put: (change: Change) => setAll([...others(change), change]),
    remove: (change: Change) => setAll(others(change)),
  };
}
