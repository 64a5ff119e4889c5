import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { Icon, type IconName } from "./Icon";
import "./overlays.css";

const TOAST_MS = 2500;
const toast = signal<string | null>(null);
const toSelect = signal<string | null>(null);
let timer: number | undefined;

export function announce(message: string, ms = TOAST_MS): void {
  toast.value = message;
  clearTimeout(timer);
  timer = setTimeout(() => {
    toast.value = null;
  }, ms);
}

/** Plain HTTP and embedded frames may not use the clipboard, so a dialog shows the text. */
export async function copyText(text: string, done = "Copied"): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    announce(done);
  } catch {
    toSelect.value = text;
  }
}

interface Props {
  text: string | (() => string);
  label: string;
  icon?: IconName;
  iconOnly?: boolean;
}

export function CopyButton({ text, label, icon = "copy", iconOnly }: Props) {
  const copy = () => copyText(typeof text === "string" ? text : text());
  return (
    <button type="button" class="button quiet" aria-label={label} onClick={copy}>
      <Icon name={icon} />
      {!iconOnly && <span>{label}</span>}
    </button>
  );
}

export function CodeBlock({ code, label = "Copy code" }: { code: string; label?: string }) {
  return (
    <div class="code-block">
      <pre tabIndex={0}>{code}</pre>
      <CopyButton text={code} label={label} iconOnly />
    </div>
  );
}

function SelectDialog({ text }: { text: string }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("textarea")?.select();
  }, []);
  const onClose = () => {
    toSelect.value = null;
  };
  return (
    <dialog class="select-dialog" ref={dialog} aria-label="Copy this text" onClose={onClose}>
      <div class="stack">
        <p>This page may not use the clipboard. The text is selected: press Ctrl+C or ⌘C.</p>
        <textarea readOnly aria-label="Text to copy" wrap="off" value={text} />
        <button type="button" class="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </div>
    </dialog>
  );
}

export function CopyLayer() {
  return (
    <>
      <div role="status">{toast.value && <div class="toast">{toast.value}</div>}</div>
      {toSelect.value !== null && <SelectDialog text={toSelect.value} />}
    </>
  );
}
