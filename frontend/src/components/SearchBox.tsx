import { useEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./Icon";
import "./controls.css";

const PAUSE_MS = 180;

interface Props {
  label: string;
  value: string;
  /** Called once typing pauses. */
  onChange: (value: string) => void;
}

export function SearchBox({ label, value, onChange }: Props) {
  const [typed, setTyped] = useState<string | null>(null);
  const report = useRef(onChange);
  report.current = onChange;

  useEffect(() => {
    if (typed === null) return undefined;
    const timer = setTimeout(() => {
      report.current(typed);
      // Effects run late, so more may have been typed before this timer was cleared.
      setTyped((now) => (now === typed ? null : now));
    }, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  return (
    <label class="search-box">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={typed ?? value}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </label>
  );
}
