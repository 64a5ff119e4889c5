import type { ComponentChildren } from "preact";
import type { TraceSelection, TraceSpan } from "../../api/types";
import { useView } from "../../api/useView";
import { InlineStat } from "../../components/Card";
import { DetailPanel } from "../../components/DetailPanel";
import { WholeName } from "../../components/Name";
import { type Destination, TabLink } from "../../components/TabLink";
import { tip } from "../../components/Tooltip";
import { shortenName, shortText } from "../../format/names";
import { formatTime, plural } from "../../format/numbers";
import { formatInstant } from "../../timeline/range";
import type { Source } from "../../timeline/sources";
import { roundArgument } from "./arguments";

interface Props {
  selection: TraceSelection;
  span: TraceSpan;
  source: Source;
  /** Parts that come before its own. */
  children?: ComponentChildren;
  onFollow: (span: TraceSpan) => void;
  onZoom: () => void;
  onClose: () => void;
}

/** The search brings the row into sight in a long table. */
function rowOf({ kind }: TraceSpan, name: string): Destination | undefined {
  const table = (view: string) => ({ tab: "kernel", state: { view, [`${view}.search`]: name } });
  if (kind === "operator") return { tab: "operator", state: { open: name, search: name } };
  if (kind === "runtime") return table("runtime");
  if (kind === "memcpy" || kind === "memset") return table("transfers");
  if (kind === "graph") return { tab: "kernel" };
  if (kind !== "kernel") return undefined;
  return { tab: "kernel", state: { open: name, search: shortenName(name).head } };
}

function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

function Argument({ name, value }: { name: string; value: string }) {
  const short = roundArgument(name, value);
  if (short === value) return <code>{value}</code>;
  return (
    <code class="trace-rounded" tabIndex={0} {...tip(value)}>
      {short}
    </code>
  );
}

function Arguments(query: { profile: string; event: number }) {
  const { data, stale, error } = useView("trace_arguments", query);
  const pairs = stale ? undefined : data?.arguments;
  return (
    <Part title="Arguments">
      {!pairs?.length && (
        <p class="muted">{error ?? (pairs ? "None were recorded." : "Reading…")}</p>
      )}
      <dl class="trace-pairs">
        {pairs?.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Argument name={name} value={value} />
            </dd>
          </div>
        ))}
      </dl>
    </Part>
  );
}

function relatives({ arrows, callers }: TraceSelection, span: TraceSpan) {
  const found = new Map<number, [string, TraceSpan]>();
  const add = (relation: string, other: TraceSpan) => {
    if (other.event === span.event || found.has(other.event)) return;
    found.set(other.event, [relation, other]);
  };
  for (const { kind, source, target } of arrows) {
    if (kind !== "backward") continue;
    add("Forward", source);
    add("Backward", target);
  }
  const isOnDevice = span.kind !== "operator" && span.kind !== "runtime";
  callers.forEach((caller, index) => {
    add(isOnDevice && index === 0 ? "Launched by" : "Inside", caller);
  });
  for (const { kind, target } of arrows) if (kind === "launch") add("Launches", target);
  return [...found.values()];
}

function Related({ selection, span, onFollow }: Props) {
  const related = relatives(selection, span);
  if (!related.length) return null;
  const listed = selection.arrows.filter(({ kind }) => kind === "launch").length;
  return (
    <Part title="Related events">
      <dl class="trace-pairs">
        {related.map(([relation, other]) => (
          <div key={other.event}>
            <dt>{relation}</dt>
            <dd class="row">
              <button
                type="button"
                class="text-button ellipsis"
                onClick={() => onFollow(other)}
                {...tip(<WholeName name={other.name} />)}
              >
                {shortText(shortenName(other.name))}
              </button>
              <span class="trace-time muted">{formatTime(other.duration_ns)}</span>
            </dd>
          </div>
        ))}
      </dl>
      {(selection.device_calls ?? 0) > listed && (
        <p class="muted">Only the {listed} longest launches are shown.</p>
      )}
    </Part>
  );
}

function Stack({ selection: { stack } }: Props) {
  if (!stack.length) return null;
  return (
    <Part title="Python stack">
      <ul>
        {stack.map((frame, index) => (
          <li key={index}>
            {frame.function}{" "}
            <span class="muted">{frame.file && `${frame.file}:${frame.line}`}</span>
          </li>
        ))}
      </ul>
    </Part>
  );
}

export function EventDetail(props: Props) {
  const { selection, span, source, children, onZoom, onClose } = props;
  const { device_ns, device_calls, track, category, row_name } = selection;
  const row = rowOf(span, row_name ?? span.name);
  const actions = (
    <>
      {row && (
        <TabLink {...row} profile={source.profile}>
          Its row in {row.tab === "kernel" ? "Kernel" : "Operator"}
        </TabLink>
      )}
      <button type="button" class="button quiet" onClick={onZoom}>
        Zoom to it
      </button>
    </>
  );
  return (
    <DetailPanel name={span.name} actions={actions} onClose={onClose}>
      <p class="trace-facts">
        <InlineStat label="Duration" value={span.duration_ns} kind="time" help="Of this event." />
        <InlineStat
          label="Device time"
          value={device_ns}
          kind="time"
          note={`in ${plural(device_calls ?? 0, "launch", "launches")}`}
          help="The kernels and copies that it, and the calls inside it, launched."
        />
        <span>
          <span class="muted">Start</span> {formatInstant(span.start_ns + source.shift)}
        </span>
        <span>
          <span class="muted">Track</span> {source.rank && `${source.rank.label} · `}
          {track}
        </span>
        <span>
          <span class="muted">Category</span> {category ?? span.kind}
        </span>
      </p>
      <div class="trace-parts">
        {children}
        <Arguments profile={source.profile} event={span.event} />
        <Related {...props} />
        <Stack {...props} />
      </div>
    </DetailPanel>
  );
}
