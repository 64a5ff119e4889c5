import type { ComponentChildren } from "preact";
import { LEFT_OUT } from "../api/transport";
import type { Absence, Loading } from "../api/types";
import type { Answer, Resource } from "../api/useView";
import { urlState } from "../state/url";
import { CodeBlock } from "./Copy";
import { Icon } from "./Icon";
import { Prose } from "./Prose";
import { openTab } from "./TabLink";
import "./states.css";

interface MessageProps {
  title: string;
  tone?: "info" | "error";
  children?: ComponentChildren;
}

/** Shown in place of data. */
export function Message({ title, tone = "info", children }: MessageProps) {
  return (
    <div class={`message ${tone}`} role={tone === "error" ? "alert" : undefined}>
      <Icon name={tone === "error" ? "warning" : "info"} size={22} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Absent({ absence }: { absence: Absence }) {
  return (
    <Message title={absence.reason}>
      {absence.how_to_record && (
        <>
          <p class="muted">To record it:</p>
          <CodeBlock code={absence.how_to_record} />
        </>
      )}
    </Message>
  );
}

export function Progress({ loading }: { loading?: Loading }) {
  const stage = loading?.stage || "Loading";
  const percent = loading?.progress == null ? undefined : Math.floor(loading.progress * 100);
  return (
    <div class="message progress">
      <div class="progress-track" role="progressbar" aria-label={stage} aria-valuenow={percent}>
        <div
          class={percent === undefined ? "unknown" : undefined}
          style={{ width: `${percent ?? 30}%` }}
        />
      </div>
      <p class="muted">{percent === undefined ? `${stage}…` : `${stage}… ${percent}%`}</p>
    </div>
  );
}

/** Offers a way back, since it may hide the control that made the request. */
function NotInReport() {
  const reset = () => openTab({ tab: urlState.value.tab ?? "overview" });
  return (
    <Message title={LEFT_OUT}>
      <p class="muted">TensorBoard shows it from the profile's own files.</p>
      <button type="button" class="button reset-tab" onClick={reset}>
        Reset this tab
      </button>
    </Message>
  );
}

export function Failed({ error, retry }: { error: string; retry: () => void }) {
  if (error === LEFT_OUT) return <NotInReport />;
  return (
    <Message tone="error" title="This cannot be shown">
      <p>
        <Prose text={error} />
      </p>
      <button type="button" class="button" onClick={retry}>
        Try again
      </button>
    </Message>
  );
}

interface LoadedProps<T> {
  from: Resource<T>;
  /** Show nothing while it loads or if the profile lacks it. An error is always shown. */
  optional?: boolean;
  children: (data: T) => ComponentChildren;
}

/** Shows a resource's progress, error or absence, and else hands its data to `children`. */
export function Loaded<T extends Answer>({ from, optional, children }: LoadedProps<T>) {
  const { data, error, loading, stale } = from;
  if (error) return <Failed error={error} retry={from.retry} />;
  if (!data || (stale && loading)) return optional ? null : <Progress loading={loading} />;
  if (data.absent) return optional ? null : <Absent absence={data.absent} />;
  return (
    <div class="loaded" aria-busy={stale}>
      {children(data)}
    </div>
  );
}
