import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import "./overlays.css";

interface Props {
  /** The button's content. */
  button: ComponentChildren;
  label: string;
  class?: string;
  align?: "left" | "right";
  children: (close: () => void) => ComponentChildren;
}

const GAP = 4;

/** Positioned on the window, so that no parent clips it. Goes above if there is no room below. */
function place(panel: HTMLElement, button: Element, align: "left" | "right"): void {
  const { left, right, top, bottom } = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = panel;
  const x = Math.min(align === "left" ? left : right - width, innerWidth - width - GAP);
  const y = bottom + GAP + height > innerHeight ? top - GAP - height : bottom + GAP;
  panel.style.left = `${Math.max(GAP, x)}px`;
  panel.style.top = `${Math.max(GAP, y)}px`;
}

/** A button that opens a panel. Escape, a click elsewhere or moving the focus away closes it. */
export function Popover({ button, label, align = "right", children, ...props }: Props) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);
  const opener = useRef<HTMLButtonElement>(null);
  const close = () => {
    setOpen(false);
    opener.current?.focus();
  };

  useLayoutEffect(() => {
    const panel = root.current?.querySelector<HTMLElement>(".popover-panel");
    if (!panel) return undefined;
    const follow = () => opener.current && place(panel, opener.current, align);
    follow();
    panel.querySelector<HTMLElement>("input, button, a")?.focus();
    addEventListener("scroll", follow, true);
    addEventListener("resize", follow);
    const closeIfOutside = ({ target }: Event) => {
      if (!(target instanceof Node && root.current?.contains(target))) setOpen(false);
    };
    addEventListener("pointerdown", closeIfOutside);
    addEventListener("focusin", closeIfOutside);
    return () => {
      removeEventListener("scroll", follow, true);
      removeEventListener("resize", follow);
      removeEventListener("pointerdown", closeIfOutside);
      removeEventListener("focusin", closeIfOutside);
    };
  }, [open]);

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    close();
  };

  return (
    <div class="popover" ref={root}>
      <button
        type="button"
        ref={opener}
        class={props.class ?? "button quiet"}
        aria-label={label}
        aria-haspopup="dialog"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        {button}
      </button>
      {open && (
        <div
          class="popover-panel"
          tabIndex={-1}
          role="dialog"
          aria-label={label}
          onKeyDown={onKeyDown}
        >
          {children(close)}
        </div>
      )}
    </div>
  );
}
