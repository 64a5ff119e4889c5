import { useEffect, useMemo, useRef } from "preact/hooks";
import { stepSettings, useMarkedView } from "../../api/stepMark";
import type { TraceCall, TraceCollective, TraceOutline, TraceSelection } from "../../api/types";
import { type Resource, useResource, useView } from "../../api/useView";
import { DetailPanel } from "../../components/DetailPanel";
import { Loaded, Progress } from "../../components/States";
import { Explained, tip } from "../../components/Tooltip";
import { navigate, useUrlState } from "../../state/url";
import { isShortcut } from "../../timeline/gestures";
import { spanOf } from "../../timeline/joins";
import type { Highlight } from "../../timeline/loader";
import { padded, revealing } from "../../timeline/range";
import { extentOf, onAxis, type Source, sourceOf } from "../../timeline/sources";
import { Timeline } from "../../timeline/Timeline";
import type { Selection } from "../../timeline/TrackCanvas";
import type { TabProps } from "../tab";
import { AcrossRanks } from "./AcrossRanks";
import {
  chosenEvent,
  chosenRange,
  chosenSource,
  chosenWindow,
  useWindowAddress,
  windowKeys,
} from "./address";
import { EventDetail } from "./EventDetail";
import { Download, Help, StepPicker } from "./Menus";
import { countMatches, type Found } from "./matches";
import { useWindowOfOtherWorker } from "./otherWorker";
import { RangeDetail } from "./RangeDetail";
import { RankPicker, RankStatus, showProfiles } from "./RankControls";
import { type Ranks, useRanks } from "./ranks";
import { Search } from "./Search";
import { Splitter } from "./Splitter";
import "./trace.css";

const CRITICAL_HELP =
  "Dims what this worker's whole steps do not wait on. Waiting for other ranks lights the collective. A search takes its place.";

/** The event with its source. While the next one loads, the last stays with its own. */
function useSelection(
  { sources, joins }: Ranks,
  of: Source | undefined,
  answer: Resource<TraceSelection>,
) {
  const profile = useRef(of?.profile);
  if (!answer.stale) profile.current = of?.profile;
  const details = answer.data;
  return useMemo((): Selection | undefined => {
    const span = details?.span;
    const source = span && sourceOf(sources, profile.current ?? "", span.lane);
    if (!details || !span || !source) return undefined;
    const calls = joins?.calls.get(source.rank?.index ?? -1);
    const collective = calls?.find(({ call }) => call.event === span.event)?.collective;
    return { source, details, span, collective };
  }, [sources, joins, details]);
}

function Trace({ profile, outline }: TabProps & { outline: TraceOutline }) {
  const ranks = useRanks(profile, outline);
  const { sources, joins } = ranks;
  const address = useWindowAddress(profile.id, extentOf(sources));
  const { viewport } = address;
  const [toggled, setToggled] = useUrlState("trace.toggled", "", "replace");
  const [search, setSearch] = useUrlState("trace.search", "", "replace");
  const text = search.trim();
  const matches = useResource(text ? `${sources.map(({ key }) => key)} ${text}` : null, (options) =>
    countMatches(sources, viewport.whole, text, options),
  );
  const [critical, setCritical] = useUrlState("trace.critical");
  const settings = stepSettings.value;
  useMarkedView(critical ? "trace_window" : null);
  const highlight = useMemo((): Highlight | undefined => {
    if (text) return { search: text };
    return critical ? { critical: true, ...settings } : undefined;
  }, [text, critical, settings]);

  const of = sources.find(({ key }) => key === chosenSource(profile.id));
  const event = of && chosenEvent();
  const chosen = event === undefined ? chosenRange() : undefined;
  const range = of && chosen && { ...chosen, source: of };
  const details = useView(
    "trace_event",
    of && event !== undefined ? { profile: of.profile, event } : null,
  );
  const current = useSelection(ranks, of, details);
  const span =
    current &&
    (current.collective ? spanOf(current.collective) : onAxis(current.source, current.span));
  const selection = details.stale || ranks.isPending ? undefined : current;

  const close = () => address.select({});
  const zoomToSelection = () => {
    if (selection && span) viewport.glide(padded(span, 0.25));
    else if (range) viewport.glide(padded(range, 0.02));
  };
  const follow = ({ profile, span }: Found) => {
    const source = sourceOf(sources, profile, span.lane);
    if (source) viewport.follow(revealing(viewport.target, onAxis(source, span)));
    address.select({ of: source?.key, event: span.event });
  };
  const followCall = ({ rank, event }: TraceCall, collective: TraceCollective) => {
    const id = ranks.together?.ranks[rank]?.profile;
    viewport.follow(revealing(viewport.target, spanOf(collective)));
    address.select({ of: id, event });
    if (id && !ranks.ids.includes(id)) showProfiles(profile, [...ranks.ids, id]);
  };
  const followNext = (step: 1 | -1) => {
    const all = joins?.collectives ?? [];
    const next = selection?.collective
      ? all[all.indexOf(selection.collective) + step]
      : all.find((each) => spanOf(each).to >= viewport.target.from);
    const call = next?.calls.at(-1);
    if (next && call) followCall(call, next);
  };
  const openAlone = (event: number) =>
    navigate({
      "trace.event": String(event),
      "trace.range": null,
      ...windowKeys(),
    });

  const hasWindow = chosenWindow() !== undefined;
  useEffect(() => {
    if (selection && span && !hasWindow) address.openAt(padded(span, 1));
  }, [address, selection, hasWindow]);

  useEffect(() => {
    const onKeyDown = (pressed: KeyboardEvent) => {
      if (!isShortcut(pressed)) return;
      if (pressed.key === "f") zoomToSelection();
      else if (pressed.key === "0") viewport.glide(viewport.whole);
      else if (pressed.key === "/")
        document.querySelector<HTMLElement>(".trace-search input")?.focus();
      else if (pressed.key === "]" || pressed.key === "[") followNext(pressed.key === "]" ? 1 : -1);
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
          <RankPicker
            profile={profile}
            inFile={outline.ranks}
            shown={ranks.together ? sources.length : 0}
          />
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
            sources={sources}
            viewport={viewport}
            text={search}
            count={matches.stale ? undefined : matches.data?.count}
            onText={setSearch}
            onFound={follow}
          />
          <span class="trace-hint muted ellipsis grow">
            W A S D or Ctrl + wheel to move · drag to select · Shift + drag to pan
          </span>
          <Help />
          <Download profile={profile} />
        </div>
        <RankStatus ranks={ranks} />
        <Timeline
          {...{ outline, sources, joins, viewport, toggled, range, selection }}
          highlight={highlight}
          matches={matches.data?.activity}
          onToggled={setToggled}
          onSelect={(source, event) => address.select({ of: source?.key, event })}
          onRange={(range) => address.select({ of: range.source.key, range })}
        />
      </div>
      {(range || event !== undefined) && <Splitter of={range ? "range" : "event"} />}
      {range && (
        <RangeDetail
          range={range}
          source={range.source}
          onOpen={openAlone}
          onZoom={zoomToSelection}
          onClose={close}
        />
      )}
      {event !== undefined && current && (
        <EventDetail
          selection={current.details}
          span={current.span}
          source={current.source}
          onFollow={(span) => follow({ profile: current.source.profile, span })}
          onZoom={zoomToSelection}
          onClose={close}
        >
          {joins && current.collective && (
            <AcrossRanks collective={current.collective} joins={joins} onCall={followCall} />
          )}
        </EventDetail>
      )}
      {event !== undefined && !details.data && (
        <DetailPanel name={`Event ${event}`} onClose={close}>
          <Loaded from={details}>{() => null}</Loaded>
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
