import { useId, useState } from "preact/hooks";
import { fetchView } from "../api/client";
import { transport } from "../api/transport";
import { useView } from "../api/useView";
import { profilesOf, setSettings, settingsOf } from "../state/marks";
import { currentProfile } from "../state/profiles";
import { Icon } from "./Icon";
import { Popover } from "./Popover";
import "./pickers.css";

/** The ranges that cover the most time are the likely marks. */
const LONGEST_RANGES = { sort: "host_total_ns", order: "desc", limit: 20 } as const;

interface RangeProps {
  label?: string;
  profile: string | undefined;
  value: string;
  onInput: (text: string) => void;
  onSubmit: () => void;
}

/** Takes the name of a range, offers the longest ones, and has the form's button. */
export function RangeInput({ label, profile, value, onInput, onSubmit }: RangeProps) {
  const id = useId();
  const whole = { from: undefined, to: undefined, within: undefined, step_class: undefined };
  const ranges = useView("operators", { profile, ...whole, ...LONGEST_RANGES }).data?.rows ?? [];
  return (
    <div class="row">
      <label class="search-box grow">
        {label && <span class="muted">{label}</span>}
        <input
          aria-label="Name of the range"
          list={id}
          spellcheck={false}
          value={value}
          onInput={(event) => onInput(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && onSubmit()}
        />
      </label>
      <datalist id={id}>
        {ranges.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <button type="button" class="button" onClick={onSubmit}>
        Apply
      </button>
    </div>
  );
}

function MarkForm({ side, close }: { side: string | undefined; close: () => void }) {
  const named = settingsOf(side).step_mark;
  const [text, setText] = useState(named ?? "");
  const [error, setError] = useState<string>();
  const profile = profilesOf(side).find((info) => !info.error)?.id;
  const choose = (mark: string | null) => {
    close();
    setSettings(side, { step_mark: mark });
  };
  const submit = () => {
    const step_mark = text.trim();
    if (!step_mark) return choose(null);
    fetchView("overview", { profile, step_mark }).then(
      () => choose(step_mark),
      (failure: Error) => setError(failure.message),
    );
  };
  return (
    <div class="stack mark-form">
      <p class="muted">
        Name a range that covers one step, such as a <code>record_function</code> or an NVTX range.
        A * stands for any text.
      </p>
      <RangeInput profile={profile} value={text} onInput={setText} onSubmit={submit} />
      {error && <p role="alert">{error}</p>}
      {named && (
        <button type="button" class="text-button" onClick={() => choose(null)}>
          Detect the marks instead
        </button>
      )}
    </div>
  );
}

interface Props {
  /** The mark in use, whether named or detected. */
  mark: string | null;
  /** A profile's id or `run:<name>`; by default the open profile. */
  side?: string;
  label?: string;
}

/** Shows what marks the steps, and takes another range's name. A report cannot use another. */
export function StepMark({ mark, side = currentProfile.value?.id, label = "Step mark" }: Props) {
  const text = (
    <>
      <span class="muted">{label}</span>
      <strong class="ellipsis">{mark ?? "None"}</strong>
    </>
  );
  if (transport.frozen) return <span class="row mark-fixed">{text}</span>;
  const button = (
    <>
      {text}
      <Icon name="down" />
    </>
  );
  return (
    <Popover label={`${label}: ${mark ?? "None"}`} class="button picker" button={button}>
      {(close) => <MarkForm side={side} close={close} />}
    </Popover>
  );
}
