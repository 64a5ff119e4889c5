import { signal } from "@preact/signals";
import { lengthOf, type Range, within } from "./range";

const GLIDE_MS = 200;

/** A step is one deliberate change, which Back undoes. A move is part of a pan or a zoom. */
export type Change = "step" | "move";

/** The window that is shown. Only what draws it reads `shown`, since it changes every frame. */
export class Viewport {
  readonly shown;
  /** Where the window is, or where its animation will end. */
  target: Range;
  private frame = 0;

  constructor(
    readonly whole: Range,
    first: Range | undefined,
    private readonly onChange: (change: Change) => void,
  ) {
    this.target = within(first ?? whole, whole);
    this.shown = signal(this.target);
  }

  jump(range: Range): void {
    this.place(range);
    this.onChange("move");
  }

  glide(range: Range): void {
    this.follow(range);
    this.onChange("step");
  }

  /** Like `jump`, without reporting the change. */
  place(range: Range): void {
    cancelAnimationFrame(this.frame);
    this.target = within(range, this.whole);
    this.shown.value = this.target;
  }

  /** Like `glide`, without reporting the change. */
  follow(range: Range): void {
    const start = this.shown.peek();
    this.place(range);
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const { target } = this;
    const began = performance.now();
    const ratio = lengthOf(target) / lengthOf(start);
    const advance = () => {
      const done = 1 - (1 - Math.min(1, (performance.now() - began) / GLIDE_MS)) ** 2;
      // The length changes by a steady factor, or a deep zoom would all come in the last frame.
      const share = Math.abs(ratio - 1) < 0.01 ? done : (ratio ** done - 1) / (ratio - 1);
      const mix = (key: keyof Range) => start[key] + (target[key] - start[key]) * share;
      this.shown.value = done < 1 ? { from: mix("from"), to: mix("to") } : target;
      if (done < 1) this.frame = requestAnimationFrame(advance);
    };
    advance();
  }
}
