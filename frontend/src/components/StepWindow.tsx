import { useState } from "preact/hooks";
import { fetchView } from "../api/client";
import { transport } from "../api/transport";
import { useResource } from "../api/useView";
import { NO_WINDOW, profilesOf, type StepSettings, setSettings, settingsOf } from "../state/marks";
import { currentProfile } from "../state/profiles";
import { Icon } from "./Icon";
import { Picker } from "./Picker";
import { Popover } from "./Popover";
import { RangeInput } from "./StepMark";
import "./pickers.css";

/** Such as "1.5s to the end, calls of forward". Empty without a window. */
export function windowText({ from, to, within }: StepSettings): string {
  const time = (from || to) && `${from ?? "the start"} to ${to ?? "the end"}`;
  return [time, within && `calls of ${within}`].filter(Boolean).join(", ");
}

function WindowForm({ side, close }: { side: string | undefined; close: () => void }) {
  const settings = settingsOf(side);
  const { from = "", to = "", within = "" } = settings;
  const [texts, setTexts] = useState({ from, to, within });
  const [error, setError] = useState<string>();
  const profile = profilesOf(side).find((info) => !info.error)?.id;
  const submit = () => {
    const [from, to, within] = [texts.from, texts.to, texts.within].map(
      (text) => text.trim() || undefined,
    );
    fetchView("overview", { profile, ...settings, from, to, within }).then(
      () => {
        close();
        setSettings(side, { from, to, within });
      },
      (failure: Error) => setError(failure.message),
    );
  };
  const time = (key: "from" | "to", label: string, example: string) => (
    <label class="search-box grow">
      <span class="muted">{label}</span>
      <input
        placeholder={example}
        spellcheck={false}
        value={texts[key]}
        onInput={(event) => setTexts({ ...texts, [key]: event.currentTarget.value })}
        onKeyDown={(event) => event.key === "Enter" && submit()}
      />
    </label>
  );
  return (
    <div class="stack mark-form">
      <p class="muted">
        Limit the tabs to a time, counted from the trace's start, or to the calls of a range. You
        can also select a range in Trace.
      </p>
      <div class="row">
        {time("from", "From", "1.5s")}
        {time("to", "To", "the end")}
      </div>
      <RangeInput
        label="Within"
        profile={profile}
        value={texts.within}
        onInput={(text) => setTexts({ ...texts, within: text })}
        onSubmit={submit}
      />
      {error && <p role="alert">{error}</p>}
      {windowText(settings) && (
        <button
          type="button"
          class="text-button"
          onClick={() => {
            close();
            setSettings(side, NO_WINDOW);
          }}
        >
          Show the whole recording
        </button>
      )}
    </div>
  );
}

interface Props {
  side?: string;
  label?: string;
  align?: "left" | "right";
}

/** Shows a profile's window, and takes another. By default it is the open profile's. */
export function StepWindow({ side = currentProfile.value?.id, label = "Window", align }: Props) {
  const text = windowText(settingsOf(side)) || "All";
  const button = (
    <>
      <span class="muted">{label}</span>
      <strong class="ellipsis">{text}</strong>
      <Icon name="down" />
    </>
  );
  return (
    <Popover
      label={`${label}: ${text}`}
      class={`button picker ${text === "All" ? "short" : ""}`}
      button={button}
      align={align}
    >
      {(close) => <WindowForm side={side} close={close} />}
    </Popover>
  );
}

/** The classes of a side's steps. Undefined until known, and where nothing can be limited. */
export function useStepClasses(side: string | undefined): string[] | undefined {
  const profile = profilesOf(side).find((info) => !info.error)?.id;
  const { step_mark } = settingsOf(side);
  const key = transport.frozen || !profile ? null : `${profile} ${step_mark}`;
  // Not `useView`, which would add the window, and show the answer's warnings on every tab.
  const { data, stale } = useResource(key, async (options) => {
    const { typical, step_classes } = await fetchView("overview", { profile, step_mark }, options);
    return { classes: typical ? step_classes : undefined, warnings: [] };
  });
  return stale ? undefined : data?.classes;
}

const NO_CLASS: Record<string, { label: string; note: string }> = {
  "": { label: "Automatic", note: "Means of the main class" },
  all: { label: "All", note: "Means of every step" },
};

export function ClassPicker({ side }: { side: string | undefined }) {
  const [classes, chosen] = [useStepClasses(side) ?? [], settingsOf(side).step_class];
  const offered = classes.length > 1 ? [...classes, "all"] : [];
  const names = new Set([...offered, ...(chosen ? [chosen] : [])]);
  if (!names.size) return null;
  return (
    <Picker
      label="Steps"
      options={["", ...names].map((value) => ({ value, label: value, ...NO_CLASS[value] }))}
      value={chosen ?? ""}
      onChange={(step_class) => setSettings(side, { step_class })}
    />
  );
}
