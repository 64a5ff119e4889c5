import { request } from "../../api/client";
import { transport } from "../../api/transport";
import type { ProfileInfo, TraceStep } from "../../api/types";
import { type Answer, useResource } from "../../api/useView";
import { CodeBlock } from "../../components/Copy";
import { Icon } from "../../components/Icon";
import { Picker } from "../../components/Picker";
import { Popover } from "../../components/Popover";
import { Loaded } from "../../components/States";
import { CATEGORIES } from "../../format/categories";
import { formatTime } from "../../format/numbers";
import { aroundStep } from "../../timeline/Ruler";
import type { Viewport } from "../../timeline/viewport";
import { chosenWindow } from "./address";

export function StepPicker({ steps, viewport }: { steps: TraceStep[]; viewport: Viewport }) {
  if (!steps.length) return null;
  const { from, to } = chosenWindow() ?? viewport.whole;
  const shown = steps.findIndex((step) => {
    const overlap = Math.min(to, step.end_ns) - Math.max(from, step.start_ns);
    return overlap > 0.9 * (to - from);
  });
  const options = steps.map(({ name, start_ns, end_ns }, index) => ({
    value: String(index),
    label: name,
    note: formatTime(end_ns - start_ns),
  }));
  const onChange = (value: string) => {
    const step = steps[Number(value)];
    if (step) viewport.glide(aroundStep(step));
  };
  return <Picker label="Step" options={options} value={String(shown)} onChange={onChange} />;
}

const CONTROLS = [
  ["Zoom", "W and S, Ctrl + wheel, or the wheel over the axis"],
  ["Pan", "A and D, Shift + drag, Shift + wheel, or drag the axis"],
  ["Select an event", "Click; double-click also zooms to it"],
  ["Select a range", "Drag over the tracks"],
  ["Zoom to the selection", "F"],
  ["Show all", "0"],
  ["Undo a zoom or a pan", "The browser's Back"],
  ["Next and previous collective", "] and [, with several ranks"],
  ["Search", "/, then Enter and Shift + Enter"],
] as const;

const COLORS = [
  ...CATEGORIES.filter(({ key }) => key !== "other"),
  { key: "python", label: "Python frames" },
  { key: "other", label: "Marks" },
];

export function Help() {
  return (
    <Popover label="Controls and colours" button={<Icon name="info" />}>
      {() => (
        <div class="trace-menu stack">
          <dl class="trace-pairs">
            {CONTROLS.map(([action, how]) => (
              <div key={action}>
                <dt>{action}</dt>
                <dd>{how}</dd>
              </div>
            ))}
          </dl>
          <ul class="trace-colors">
            {COLORS.map(({ key, label }) => (
              <li key={key} style={{ "--color": `var(--${key})` }}>
                {label}
              </li>
            ))}
          </ul>
          <p class="muted">
            Events narrower than a pixel are merged, and paler where they are few.
          </p>
        </div>
      )}
    </Popover>
  );
}

function Command({ profile }: { profile: string }) {
  const answer = useResource(profile, (options) =>
    request<Answer & { command: string }>("trace_command", { profile }, options),
  );
  return <Loaded from={answer}>{({ command }) => <CodeBlock code={command} />}</Loaded>;
}

export function Download({ profile }: { profile: ProfileInfo }) {
  const url = transport.url?.("trace_file", { profile: profile.id });
  const button = (
    <>
      <Icon name="download" /> Export
    </>
  );
  return (
    <Popover label="Export the trace" button={button}>
      {(close) => (
        <div class="trace-menu stack">
          {url && (
            <a class="button" href={url} download onClick={close}>
              Download JSON for Perfetto
            </a>
          )}
          <p class="muted">
            Where downloads are blocked, as in VS Code, run this on TensorBoard's machine:
          </p>
          <Command profile={profile.id} />
        </div>
      )}
    </Popover>
  );
}
