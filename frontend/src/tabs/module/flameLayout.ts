import type { Flame, FlameBox } from "../../api/types";
import { shortenName, shortText } from "../../format/names";

export type Role = Flame["roles"][number];

export interface Placed {
  box: FlameBox;
  name: string;
  role: Role;
  level: number;
  /** Fractions of the width. */
  left: number;
  width: number;
}

export interface Fold {
  level: number;
  left: number;
  width: number;
  time: number;
}

/** Children start at their parent's left edge, widest first, followed by the folded rest. */
export function placeBoxes(flame: Flame): { placed: Placed[]; folds: Fold[] } {
  const { boxes, names, roles, shown_ns, trail } = flame;
  const placed: Placed[] = [];
  const filledTo = new Map<number, number>();
  const inBackward = trail.some((box) => roles[box.name] === "backward");
  for (const box of boxes) {
    const parent = placed[box.parent];
    const left = filledTo.get(box.parent) ?? parent?.left ?? 0;
    const width = box.total_ns / shown_ns;
    filledTo.set(box.parent, left + width);
    const isBackward = parent ? parent.role === "backward" : inBackward;
    const role = isBackward ? "backward" : (roles[box.name] ?? "group");
    const level = parent ? parent.level + 1 : 0;
    placed.push({ box, name: names[box.name] ?? "", role, level, left, width });
  }
  const folds = [flame.folded_ns, ...boxes.map((box) => box.folded_ns)].flatMap((time, at) => {
    const parent = placed[at - 1];
    const left = filledTo.get(at - 1) ?? parent?.left ?? 0;
    return time > 0
      ? [{ level: parent ? parent.level + 1 : 0, left, width: time / shown_ns, time }]
      : [];
  });
  return { placed, folds };
}

/** The box that an arrow key leads to, or else the same one. */
export function neighbour(placed: readonly Placed[], at: number, key: string): number {
  const from = placed[at];
  if (!from) return 0;
  if (key === "ArrowUp") return from.box.parent < 0 ? at : from.box.parent;
  const beside = placed.filter(({ level }) => level === from.level).sort((a, b) => a.left - b.left);
  const next =
    key === "ArrowDown"
      ? placed.find(({ box }) => box.parent === at)
      : beside[beside.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
  return next ? placed.indexOf(next) : at;
}

const SOURCE_FRAME = /^(.+?)\((\d+)\): (.+)$/s;

/** The main part of a name and, for a Python frame, its file and line. */
export function splitFrame(name: string): { head: string; place: string; file: string } {
  const [, path, line, head] = SOURCE_FRAME.exec(name) ?? [];
  if (path && head) {
    return { head, place: `${path.split(/[/\\]/).at(-1)}:${line}`, file: `${path}:${line}` };
  }
  const [, wrapped] = name.split("autograd::engine::evaluate_function: ");
  if (wrapped) return { head: wrapped, place: "evaluate_function", file: "" };
  const bare = name.replace(/^nn\.Module: /, "");
  const isNative = bare.includes("::") && /[<(]/.test(bare);
  return { head: isNative ? shortText(shortenName(bare)) : bare, place: "", file: "" };
}
