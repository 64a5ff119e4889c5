// Shows what the reader chose about the steps, above each tab, so that it never acts unseen.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { markedViews, unusedSettings } from "../api/stepMark";
import { transport } from "../api/transport";
import { Icon } from "../components/Icon";
import { ClassPicker, StepWindow, useStepClasses, windowText } from "../components/StepWindow";
import { NO_WINDOW, setSettings, settingsOf } from "../state/marks";
import { reportLimits } from "../state/offer";
import { currentProfile } from "../state/profiles";
import { useWarnings } from "../state/warnings";

/** For a profile with a timeline. */
export function StepPickers() {
  const profile = currentProfile.value?.id;
  if (!useStepClasses(profile)) return null;
  return (
    <>
      <ClassPicker side={profile} />
      <StepWindow align="right" />
    </>
  );
}

function Bar(props: { label: string; clear?: [string, () => void]; children: ComponentChildren }) {
  const [text, onClick] = props.clear ?? [];
  return (
    <section class="named-mark row" aria-label={props.label}>
      <Icon name="info" />
      <p>{props.children}</p>
      {text && (
        <button type="button" class="text-button" onClick={onClick}>
          {text}
        </button>
      )}
    </section>
  );
}

export function StepBars() {
  const profile = currentProfile.value?.id;
  const settings = transport.frozen ? reportLimits.value : settingsOf(profile);
  const [isActing, unused] = [markedViews.value > 0, unusedSettings.value];
  const what = unused?.names.includes("step_mark") ? "step mark" : "window or class of steps";
  const message = isActing && unused && `The ${what} in the address is not used: ${unused.reason}.`;
  useWarnings(useMemo(() => (message ? [{ code: "step-mark-unused", message }] : []), [message]));

  const { step_mark, step_class } = settings;
  const limits = [
    step_class && step_class !== "all" && `${step_class} steps`,
    windowText(settings),
  ];
  const limit = limits.filter(Boolean).join(", ");
  const clear = (text: string, changes: object): [string, () => void] | undefined =>
    transport.frozen ? undefined : [text, () => setSettings(profile, changes)];
  return (
    <>
      {step_mark && isActing && (
        <Bar label="Step mark" clear={clear("Clear the mark", { step_mark: null })}>
          The step mark <code>{step_mark}</code> is set for this profile.
        </Bar>
      )}
      {limit && (
        <Bar label="Window" clear={clear("Show everything", { ...NO_WINDOW, step_class: null })}>
          {isActing && !unused ? "Limited to " : "This view is not limited to "}
          <strong>{limit}</strong>.
        </Bar>
      )}
    </>
  );
}
