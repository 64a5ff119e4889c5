// Whose events the timeline shows: one profile's, or those of several ranks on one axis.
import type { TraceGroup, TraceTrack } from "../api/types";
import type { Surface } from "./canvas";
import { type Range, rangeOf, type Span, shifted } from "./range";

export interface Source {
  key: string;
  profile: string;
  groups: TraceGroup[];
  /** Added to a time of its profile, it gives the time on the axis. */
  shift: number;
  /** In its profile's time. */
  end: number;
  /** Only where ranks are shown together. `index` is its place in `trace_ranks`. */
  rank?: { index: number; label: string; note: string; help: string; sharesFile: boolean };
}

export const onAxis = (source: Source, span: Span) => shifted(rangeOf(span), source.shift);

/** For drawing in the source's own time. */
export const surfaceOf = (surface: Surface, { shift }: Source): Surface => ({
  ...surface,
  view: shifted(surface.view, -shift),
});

export const extentOf = (sources: readonly Source[]): Range => ({
  from: Math.min(...sources.map(({ shift }) => shift)),
  to: Math.max(...sources.map(({ shift, end }) => shift + end)),
});

export const holdsLane = (track: TraceTrack, lane: number) =>
  lane >= track.first_lane && lane < track.first_lane + track.lanes;

/** A merged file has several sources, which their lanes tell apart. */
export const sourceOf = (sources: readonly Source[], profile: string, lane: number) =>
  sources.find(
    (source) =>
      source.profile === profile &&
      source.groups.some(({ tracks }) => tracks.some((track) => holdsLane(track, lane))),
  );
