import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { shortenName } from "../format/names";
import { CodeBlock, CopyButton } from "./Copy";
import { Icon } from "./Icon";
import { Name } from "./Name";
import "./cards.css";

interface Props {
  name: string;
  actions?: ComponentChildren;
  onClose: () => void;
  children?: ComponentChildren;
}

const LONG_NAME = 80;

/** The details of an opened row, under its table, with its whole name ready to copy. */
export function DetailPanel({ name, actions, onClose, children }: Props) {
  const short = shortenName(name);
  const isCut = short.head !== name || name.length > LONG_NAME;
  const panel = useRef<HTMLElement>(null);
  const close = () => {
    // The focus would be lost with the panel, so it goes back to the table above.
    panel.current?.previousElementSibling?.querySelector<HTMLElement>("[role=grid]")?.focus();
    onClose();
  };
  useEffect(() => {
    const onKeyDown = ({ key, target }: KeyboardEvent) => {
      if (key === "Escape" && !(target as Element).closest("input, dialog")) close();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
  return (
    <section class="detail" aria-label="Details" ref={panel}>
      <header class="row">
        <h2>
          <Name short={short} />
        </h2>
        {!isCut && <CopyButton text={name} label="Copy name" iconOnly />}
        <span class="grow" />
        {actions}
        <button type="button" class="button quiet" aria-label="Close details" onClick={close}>
          <Icon name="close" />
        </button>
      </header>
      <div class="detail-body stack">
        {isCut && <CodeBlock code={name} label="Copy name" />}
        {children}
      </div>
    </section>
  );
}
