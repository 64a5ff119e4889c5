// Moving the window by wheel, drag and keys.
import type { RefObject } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { clamp, lengthOf, shifted, zoomed } from "./range";
import type { Viewport } from "./viewport";

const DRAG_FROM_PIXELS = 4;
const LINE_PIXELS = 20;
const ZOOM_PER_PIXEL = 0.004;
/** A tap counts as a press of this length. */
const TAP_MS = 110;
const ZOOM_PER_MS = 0.004;
const WIDTHS_PER_MS = 0.0012;
const MOVES: Record<string, [zoom: number, pan: number]> = {
  KeyW: [-1, 0],
  KeyS: [1, 0],
  KeyA: [0, -1],
  KeyD: [0, 1],
};

export function pointOf(event: MouseEvent, element = event.currentTarget as Element) {
  const { left, top, width } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top, width };
}

interface Drag {
  /** Called with the pointer's position, in the element's own pixels. */
  move(x: number, y: number): void;
  end?(x: number): void;
  /** The pointer was released without having moved. */
  click?(): void;
}

/** Call it when the pointer goes down. */
export function drag(down: PointerEvent, { move, end, click }: Drag): void {
  const element = down.currentTarget as HTMLElement;
  const listening = new AbortController();
  let hasMoved = false;
  const on = (type: "pointermove" | "pointerup", listener: (event: PointerEvent) => void) =>
    element.addEventListener(type, listener, { signal: listening.signal });
  element.setPointerCapture(down.pointerId);
  element.addEventListener("lostpointercapture", () => listening.abort(), { once: true });
  on("pointermove", (event) => {
    const distance = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
    hasMoved ||= distance >= DRAG_FROM_PIXELS;
    const { x, y } = pointOf(event);
    if (hasMoved) move(x, y);
  });
  on("pointerup", (event) => {
    listening.abort();
    if (hasMoved) end?.(pointOf(event).x);
    else click?.();
  });
}

/**
 * Returns what to call on a click, with what that click and a second one should do. The second is
 * caught wherever it lands, since the first may have moved the page under the pointer.
 */
export function useClicks(): (single: () => void, double: () => void) => void {
  const next = useRef<{ single(): void; double(): void }>(null);
  useEffect(() => {
    let double: (() => void) | undefined;
    const onMouse = (event: MouseEvent) => {
      const isClick = event.type === "click";
      if (double && event.detail > 1) {
        event.preventDefault();
        event.stopPropagation();
        if (isClick && event.detail === 2) double();
      } else if (isClick) {
        next.current?.single();
        double = next.current?.double;
      }
      if (isClick) next.current = null;
    };
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    addEventListener("mousedown", onMouse, options);
    addEventListener("click", onMouse, options);
    return () => listening.abort();
  }, []);
  return (single, double) => {
    next.current = { single, double };
  };
}

/** A drag handler that keeps the grabbed time under the pointer. */
export function panning(down: PointerEvent, viewport: Viewport): (x: number) => void {
  const { x: grabbed, width } = pointOf(down);
  const view = viewport.shown.peek();
  return (x) => viewport.jump(shifted(view, ((grabbed - x) / width) * lengthOf(view)));
}

/** Sideways pans. Up and down zooms with Ctrl (as a pinch does), or where nothing scrolls. */
export function onWheel(event: WheelEvent, viewport: Viewport, scrolls: boolean, at?: number) {
  const { x, width } = pointOf(event);
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
  const view = viewport.shown.peek();
  const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  if (isSideways || event.shiftKey) {
    const pixels = (isSideways ? event.deltaX : event.deltaY) * unit;
    viewport.jump(shifted(view, (pixels / width) * lengthOf(view)));
  } else if (event.ctrlKey || event.metaKey || !scrolls) {
    const factor = Math.exp(clamp(event.deltaY * unit * ZOOM_PER_PIXEL, -1, 1));
    viewport.jump(zoomed(view, factor, at ?? x / width));
  } else return;
  event.preventDefault();
}

export const isShortcut = (event: KeyboardEvent) =>
  !(event.ctrlKey || event.metaKey || event.altKey) &&
  !(event.target as Element).closest("input, textarea, dialog, [role=dialog]");

/** W and S zoom about the pointer, given as a share of the width; A and D pan. */
export function useMoveKeys(viewport: Viewport, pointer: RefObject<number | null>): void {
  useEffect(() => {
    const held = new Map<string, { since: number; until: number; done: number }>();
    let frame = 0;
    const advance = () => {
      const now = performance.now();
      for (const [code, press] of held) {
        const [zoom, pan] = MOVES[code] ?? [0, 0];
        const ms = Math.min(now, press.until) - press.done;
        const view = zoomed(
          viewport.target,
          Math.exp(zoom * ms * ZOOM_PER_MS),
          pointer.current ?? 0.5,
        );
        viewport.jump(shifted(view, pan * ms * WIDTHS_PER_MS * lengthOf(view)));
        press.done += ms;
        if (now >= press.until) held.delete(code);
      }
      frame = held.size ? requestAnimationFrame(advance) : 0;
    };
    const listening = new AbortController();
    const options = { signal: listening.signal };
    const onKeyDown = (event: KeyboardEvent) => {
      if (!MOVES[event.code] || event.repeat || !isShortcut(event)) return;
      const now = performance.now();
      held.set(event.code, {
        since: now,
        until: Infinity,
        done: held.get(event.code)?.done ?? now,
      });
      frame ||= requestAnimationFrame(advance);
    };
    const onKeyUp = ({ code }: KeyboardEvent) => {
      const press = held.get(code);
      if (press) press.until = Math.max(performance.now(), press.since + TAP_MS);
    };
    addEventListener("keydown", onKeyDown, options);
    addEventListener("keyup", onKeyUp, options);
    addEventListener("blur", () => held.clear(), options);
    return () => {
      listening.abort();
      cancelAnimationFrame(frame);
    };
  }, [viewport, pointer]);
}
