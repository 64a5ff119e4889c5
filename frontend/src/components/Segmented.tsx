import "./controls.css";

/** Arrow keys, Home and End within a row of choices: focuses the one to go to and returns it. */
export function stepThrough<T>(event: KeyboardEvent, choices: readonly T[], index: number) {
  const moves: Record<string, number> = {
    ArrowLeft: index - 1 + choices.length,
    ArrowRight: index + 1,
    Home: 0,
    End: choices.length - 1,
  };
  const move = moves[event.key];
  if (move === undefined || event.altKey || event.metaKey) return undefined;
  event.preventDefault();
  const next = move % choices.length;
  (event.currentTarget as Element).querySelectorAll("button")[next]?.focus();
  return choices[next];
}

interface Props<T extends string> {
  label: string;
  showLabel?: boolean;
  options: readonly { value: T; label: string }[];
  value: T;
  onChange: (value: T) => void;
}

/** A row of buttons, one of which is chosen. Hidden if there are fewer than two. */
export function Segmented<T extends string>(props: Props<T>) {
  const { label, showLabel, options, value, onChange } = props;
  if (options.length < 2) return null;
  const index = options.findIndex((option) => option.value === value);
  const onKeyDown = (event: KeyboardEvent) => {
    const next = stepThrough(event, options, index);
    if (next) onChange(next.value);
  };
  return (
    <div class="row segmented-field">
      {showLabel && <span class="muted">{label}:</span>}
      <div class="segmented" role="radiogroup" aria-label={label} onKeyDown={onKeyDown}>
        {options.map((option) => (
          <button
            key={option.value}
            type="button"
            role="radio"
            aria-checked={option.value === value}
            tabIndex={option.value === value ? 0 : -1}
            onClick={() => onChange(option.value)}
          >
            {option.label}
          </button>
        ))}
      </div>
    </div>
  );
}
