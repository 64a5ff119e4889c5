import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { drag } from "../../timeline/gestures";
import { clamp } from "../../timeline/range";

const [LEAST, MOST, KEY_STEP] = [15, 80, 5];

/** In percent of the tab's height. A table needs more room than one event's details. */
const heights = { event: signal(36), range: signal(56) };

/** Sets the height of the panel that follows it. */
export function Splitter({ of }: { of: keyof typeof heights }) {
  const bar = useRef<HTMLDivElement>(null);
  const height = heights[of].value;
  const resize = (percent: number) => {
    heights[of].value = clamp(percent, LEAST, MOST);
  };
  const tab = () => bar.current?.closest<HTMLElement>("[role=tabpanel]");
  useLayoutEffect(() => tab()?.style.setProperty("--panel-height", `${height}%`), [height]);

  const onPointerDown = (event: PointerEvent) => {
    const panel = bar.current?.nextElementSibling;
    const percentPerPixel = height / (panel?.clientHeight || 1);
    // The position is relative to the bar, which moves.
    const move = (_: number, y: number) => {
      const top = bar.current?.getBoundingClientRect().top ?? 0;
      resize(height + (event.clientY - top - y) * percentPerPixel);
    };
    drag(event, { move });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const change = { ArrowUp: KEY_STEP, ArrowDown: -KEY_STEP, Home: -100, End: 100 }[event.key];
    if (!change) return;
    event.preventDefault();
    resize(height + change);
  };
  return (
    <div
      ref={bar}
      class="trace-splitter"
      role="separator"
      aria-label="Resize the panel"
      aria-valuenow={Math.round(height)}
      aria-valuemin={LEAST}
      aria-valuemax={MOST}
      tabIndex={0}
      onPointerDown={onPointerDown}
      onKeyDown={onKeyDown}
    />
  );
}
