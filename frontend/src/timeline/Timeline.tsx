import { useEffect, useMemo, useState } from "preact/hooks";
import type { TraceOutline } from "../api/types";
import { useSize } from "../components/useSize";
import { formatTime } from "../format/numbers";
import { isDark } from "../state/theme";
import type { Joins } from "./joins";
import { type Highlight, WindowLoader } from "./loader";
import { Ruler } from "./Ruler";
import { lengthOf } from "./range";
import { heightOf, LANE_HEIGHT, layOut, placeOf, rowsBetween, rowsOf } from "./rows";
import { Strip } from "./Strip";
import type { Source } from "./sources";
import { type Selection, type SourceRange, TrackCanvas } from "./TrackCanvas";
import { TrackLabels } from "./TrackLabels";
import { readTheme } from "./theme";
import type { Viewport } from "./viewport";
import "./timeline.css";

interface Props {
  /** The open profile's, whose time the axis shows. */
  outline: TraceOutline;
  sources: readonly Source[];
  joins?: Joins;
  viewport: Viewport;
  /** The keys of the rows that were folded or opened, joined by commas. */
  toggled: string;
  highlight?: Highlight;
  matches?: readonly number[];
  selection?: Selection;
  range?: SourceRange;
  onToggled: (toggled: string) => void;
  onSelect: (source?: Source, event?: number) => void;
  onRange: (range: SourceRange) => void;
}

const LABEL_WIDTH = 200;

function WindowLength({ viewport }: { viewport: Viewport }) {
  const length = lengthOf(viewport.shown.value);
  const whole = lengthOf(viewport.whole);
  return (
    <span class="trace-corner muted">
      Showing {length < whole ? `${formatTime(length)} of` : "all"} {formatTime(whole)}
    </span>
  );
}

export function Timeline(props: Props) {
  const { sources, joins, outline, viewport, highlight, selection } = props;
  const [scroller, size] = useSize<HTMLDivElement>();
  const [scroll, setScroll] = useState(0);
  const [dragged, setDragged] = useState<SourceRange>();
  const theme = useMemo(() => readTheme(outline), [outline, isDark.value]);
  const loader = useMemo(() => new WindowLoader(), [sources]);
  useEffect(() => () => loader.close(), [loader]);

  const toggled = props.toggled.split(",").filter(Boolean);
  const rows = useMemo(() => layOut(sources, toggled), [sources, props.toggled]);
  const toggle = (key: string) =>
    props.onToggled(
      (toggled.includes(key) ? toggled.filter((k) => k !== key) : [...toggled, key]).join(),
    );

  // A new selection is unfolded and scrolled to, once; after that the reader may hide it again.
  const [revealed, setRevealed] = useState<string>();
  const toReveal = selection && `${selection.source.key} ${selection.span.event} ${size.height}`;
  useEffect(() => {
    if (!selection) return;
    const isInSight = (top: number) => top >= scroll && top + LANE_HEIGHT <= scroll + size.height;
    const own = rowsOf(rows, selection.source);
    let place = placeOf(own, selection.span.lane);
    // A collective is also drawn in its rank's heading.
    if (selection.collective && own[0] && (!place || place.foldedIn || !isInSight(place.top))) {
      place = { top: own[0].top, foldedIn: undefined };
    }
    if (!place || !size.height || revealed === toReveal) return;
    if (place.foldedIn) {
      toggle(place.foldedIn);
      return;
    }
    setRevealed(toReveal);
    const lastInSight = place.top + 4 * LANE_HEIGHT - size.height;
    const top = place.top < scroll ? place.top - 3 * LANE_HEIGHT : lastInSight;
    if (!isInSight(place.top)) scroller.current?.scrollTo({ top });
  }, [toReveal, rows]);

  const { height } = size;
  const width = size.width - LABEL_WIDTH;
  const range = dragged ?? props.range;
  const common = { viewport, theme, width };
  const onRange = (range: SourceRange, done: boolean) => {
    setDragged(done ? undefined : range);
    if (done) props.onRange(range);
  };
  return (
    <div class="trace-timeline grow" style={{ "--label-width": `${LABEL_WIDTH}px` }}>
      <div class="trace-head">
        <WindowLength viewport={viewport} />
        {width > 0 && <Strip {...common} outline={outline} matches={props.matches} />}
      </div>
      <div class="trace-head">
        <span class="trace-corner trace-axes muted">
          <span>Time</span>
          {outline.steps.length > 0 && <span>Steps</span>}
        </span>
        {width > 0 && <Ruler {...common} steps={outline.steps} range={range} />}
      </div>
      <div
        class="trace-tracks grow"
        role="group"
        aria-label="Tracks"
        tabIndex={0}
        ref={scroller}
        onScroll={(event) => setScroll(event.currentTarget.scrollTop)}
        onPointerEnter={(event) => {
          // Keys go to TensorBoard's page until something in our frame has the focus.
          if (!document.hasFocus()) event.currentTarget.focus({ preventScroll: true });
        }}
      >
        <div style={{ height: `${heightOf(rows)}px` }}>
          {width > 0 && (
            <TrackCanvas
              {...common}
              {...{ loader, joins, rows, height, scroll, highlight, selection, range, onRange }}
              onSelect={props.onSelect}
              onScroll={(top) => scroller.current?.scrollTo({ top })}
            />
          )}
          <TrackLabels
            rows={rowsBetween(rows, scroll - height, scroll + 2 * height)}
            onToggle={toggle}
          />
        </div>
      </div>
    </div>
  );
}
