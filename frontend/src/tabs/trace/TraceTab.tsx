import { useEffect, useMemo } from "preact/hooks";
import { stepMark, useMarkedView } from "../../api/stepMark";
import type { TraceOutline, TraceSpan } from "../../api/types";
import { useView } from "../../api/useView";
import { DetailPanel } from "../../components/DetailPanel";
import { Loaded, Progress } from "../../components/States";
import { Explained, tip } from "../../components/Tooltip";
import { navigate, useUrlState } from "../../state/url";
import { isShortcut } from "../../timeline/gestures";
import type { Highlight } from "../../timeline/loader";
import { padded, rangeOf, revealing } from "../../timeline/range";
import { Timeline } from "../../timeline/Timeline";
import type { TabProps } from "../tab";
import { chosenEvent, chosenRange, chosenWindow, useWindowAddress, windowKeys } from "./address";
import { EventDetail } from "./EventDetail";
import { Download, Help, StepPicker } from "./Menus";
import { useWindowOfOtherWorker } from "./otherWorker";
import { RangeDetail } from "./RangeDetail";
import { Search } from "./Search";
import { Splitter } from "./Splitter";
import "./trace.css";

const CRITICAL_HELP =
  "Dims what this worker's whole steps do not wait on. Waiting for other ranks lights the collective. A search takes its place.";

function Trace({ profile, outline }: TabProps & { outline: TraceOutline }) {
  const address = useWindowAddress(profile.id, outline.end_ns);
  const { viewport } = address;
  const [toggled, setToggled] = useUrlState("trace.toggled", "", "replace");
  const [search, setSearch] = useUrlState("trace.search", "", "replace");
  const text = search.trim();
  const matches = useView("trace_search", text ? { text } : null);
  const [critical, setCritical] = useUrlState("trace.critical");
  const step_mark = stepMark.value;
  useMarkedView(critical ? "trace_window" : null);
  const highlight = useMemo((): Highlight | undefined => {
    if (text) return { search: text };
    return critical ? { critical: true, step_mark } : undefined;
  }, [text, critical, step_mark]);

  const event = chosenEvent();
  const range = event === undefined ? chosenRange() : undefined;
  const selection = useView("trace_event", event === undefined ? null : { event });
  const span = selection.stale ? undefined : selection.data?.span;

  const close = () => address.select({});
  const zoomToSelection = () => {
    if (span) viewport.glide(padded(rangeOf(span), 0.25));
    else if (range) viewport.glide(padded(range, 0.02));
  };
  const follow = (other: TraceSpan) => {
    viewport.follow(revealing(viewport.target, rangeOf(other)));
    address.select({ event: other.event });
  };
  const openAlone = (event: number) =>
    navigate({
      "trace.event": String(event),
      "trace.range": null,
      ...windowKeys(),
    });

  const hasWindow = chosenWindow() !== undefined;
  useEffect(() => {
    if (span && !hasWindow) address.openAt(padded(rangeOf(span), 1));
  }, [address, span, hasWindow]);

  useEffect(() => {
    const onKeyDown = (pressed: KeyboardEvent) => {
      if (!isShortcut(pressed)) return;
      if (pressed.key === "f") zoomToSelection();
      else if (pressed.key === "0") viewport.glide(viewport.whole);
      else if (pressed.key === "/")
        document.querySelector<HTMLElement>(".trace-search input")?.focus();
      else if (pressed.key === "Escape" && range) close();
      else return;
      pressed.preventDefault();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });

  return (
    <>
      <div class="panel trace-panel">
        <div class="trace-toolbar row">
          <StepPicker steps={outline.steps} viewport={viewport} />
          <button type="button" class="button" onClick={() => viewport.glide(viewport.whole)}>
            Show all
          </button>
          <label
            class="row trace-critical"
            {...tip(<Explained title="Critical path" help={CRITICAL_HELP} />)}
          >
            <input
              type="checkbox"
              checked={!!critical}
              onChange={() => setCritical(critical ? null : "1")}
            />
            Critical path
          </label>
          <Search
            profile={profile.id}
            viewport={viewport}
            text={search}
            matches={matches.stale ? undefined : matches.data}
            onText={setSearch}
            onFound={follow}
          />
          <span class="trace-hint muted ellipsis grow">
            W A S D or Ctrl + wheel to move · drag to select · Shift + drag to pan
          </span>
          <Help />
          <Download profile={profile} />
        </div>
        <Timeline
          {...{ outline, viewport, toggled, range }}
          profile={profile.id}
          highlight={highlight}
          matches={matches.data?.activity}
          selection={span ? selection.data : undefined}
          onToggled={setToggled}
          onSelect={(event) => address.select({ event })}
          onRange={(range) => address.select({ range })}
        />
      </div>
      {(range || event !== undefined) && <Splitter of={range ? "range" : "event"} />}
      {range && (
        <RangeDetail range={range} onOpen={openAlone} onZoom={zoomToSelection} onClose={close} />
      )}
      {event !== undefined && selection.data?.span && (
        <EventDetail
          selection={selection.data}
          span={selection.data.span}
          onFollow={follow}
          onZoom={zoomToSelection}
          onClose={close}
        />
      )}
      {event !== undefined && !selection.data && (
        <DetailPanel name={`Event ${event}`} onClose={close}>
          <Loaded from={selection}>{() => null}</Loaded>
        </DetailPanel>
      )}
    </>
  );
}

export function TraceTab({ profile }: TabProps) {
  const outline = useView("trace_outline");
  const isMoving = useWindowOfOtherWorker(profile.id, outline.data);
  return (
    <Loaded from={outline}>
      {(data) => (isMoving ? <Progress /> : <Trace profile={profile} outline={data} />)}
    </Loaded>
  );
}
