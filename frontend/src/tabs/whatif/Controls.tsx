import { useEffect, useState } from "preact/hooks";
import type { AppliedChange } from "../../api/types";
import { useView } from "../../api/useView";
import { Card } from "../../components/Card";
import { Icon } from "../../components/Icon";
import { Prose } from "../../components/Prose";
import { tip } from "../../components/Tooltip";
import { formatTime } from "../../format/numbers";
import { type Change, parseChange, speedOf, useChanges } from "./changes";

interface SliderProps {
  change: Change;
  row?: AppliedChange;
  onChange: (factor: number) => void;
  onRemove?: () => void;
}

function Slider({ change: { factor = 1, key }, row, onChange, onRemove }: SliderProps) {
  // A replay takes a moment, so one is asked for only when the slider is let go.
  const [dragged, setDragged] = useState(factor);
  useEffect(() => setDragged(factor), [factor]);
  const subject = row?.subject ?? key;
  return (
    <li class="whatif-slider">
      <span>
        <Prose text={subject} /> {row && <span class="muted">{formatTime(row.covered_ns)}</span>}
      </span>
      <input
        type="range"
        aria-label={subject.replaceAll("`", "")}
        aria-valuetext={speedOf(dragged)}
        min={0}
        max={Math.max(2, factor)}
        step={0.05}
        value={dragged}
        onInput={(event) => setDragged(event.currentTarget.valueAsNumber)}
        onChange={(event) => onChange(event.currentTarget.valueAsNumber)}
      />
      <span class={dragged === 1 ? "muted" : undefined}>{speedOf(dragged)}</span>
      {onRemove && (
        <button type="button" class="button quiet" aria-label={`Remove ${key}`} onClick={onRemove}>
          <Icon name="close" />
        </button>
      )}
    </li>
  );
}

function FromFindings({ onChoose }: { onChoose: (changes: Change[]) => void }) {
  const findings = useView("findings").data;
  const fixes = (findings?.rows ?? []).flatMap(({ rule, message, prediction }) =>
    prediction ? [{ label: rule, message, prediction }] : [],
  );
  if (findings?.together) {
    const message = `The fixes for ${findings.together.rules.join(", ")}.`;
    fixes.push({ label: "the best together", message, prediction: findings.together });
  }
  if (!fixes.length) return null;
  return (
    <div class="row whatif-findings">
      <span class="muted">Start from a finding:</span>
      {fixes.map(({ label, message, prediction }) => (
        <button
          key={label}
          type="button"
          class="button"
          onClick={() => onChoose(prediction.changes.map(parseChange))}
          {...tip(<Prose text={message} />)}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

interface Props {
  /** The broad changes, which are always shown. */
  possible: AppliedChange[];
  /** Those in the URL, once they have been answered. */
  answered: AppliedChange[];
}

export function Controls({ possible, answered }: Props) {
  const { changes, put, remove, setAll } = useChanges();
  const rows = new Map([...answered, ...possible].map((row) => [parseChange(row.name).key, row]));
  const broad = possible.map((row) => parseChange(row.name));
  const isIn = (list: Change[], { key }: Change) => list.some((each) => each.key === key);
  const own = changes.filter((change) => !isIn(broad, change));
  // In an order that moving a slider does not change.
  const shown = [...own.sort((a, b) => a.key.localeCompare(b.key)), ...broad];
  const reset = changes.length > 0 && (
    <button type="button" class="text-button" onClick={() => setAll([])}>
      Reset
    </button>
  );
  return (
    <Card title="Changes" note="Each with its time today, hidden or not" actions={reset}>
      <div class="stack">
        <ul class="whatif-changes">
          {shown
            .filter(({ factor }) => factor !== undefined)
            .map((change) => (
              <Slider
                key={change.key}
                change={changes.find(({ key }) => key === change.key) ?? change}
                row={rows.get(change.key)}
                onChange={(factor) => put({ ...change, factor })}
                onRemove={isIn(own, change) ? () => remove(change) : undefined}
              />
            ))}
          {shown
            .filter(({ factor }) => factor === undefined)
            .map((change) => (
              <li key={change.key}>
                <label class="row">
                  <input
                    type="checkbox"
                    checked={isIn(changes, change)}
                    onChange={(event) => (event.currentTarget.checked ? put : remove)(change)}
                  />
                  {rows.get(change.key)?.subject ?? change.key}
                </label>
              </li>
            ))}
        </ul>
        <FromFindings onChoose={setAll} />
      </div>
    </Card>
  );
}
