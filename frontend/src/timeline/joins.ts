// Collectives that were matched across ranks, drawn in the ranks' headings.
import type { TraceCall, TraceCollective } from "../api/types";
import { formatTime } from "../format/numbers";
import { extent, fill, type Surface } from "./canvas";
import { drawOutline } from "./drawSelection";
import { type Range, rangeOf, xOf } from "./range";
import { type Row, rowsOf } from "./rows";

export interface JoinedCall {
  collective: TraceCollective;
  call: TraceCall;
}

export interface Joins {
  collectives: readonly TraceCollective[];
  /** For each rank of the job. */
  labels: readonly string[];
  /** By rank, the longest first: where calls overlap, the shorter is drawn on top. */
  calls: Map<number, JoinedCall[]>;
}

const INSET = 3;
const EARLY_OPACITY = 0.3;
/** Narrower collectives get no line, which would only hatch the tracks. */
const JOINED_FROM_WIDTH = 6;
const LABELLED_FROM_WIDTH = 30;
const HIT_PIXELS = 2;

export function joinsOf(collectives: readonly TraceCollective[], labels: string[]): Joins {
  const calls: Joins["calls"] = new Map(labels.map((_, rank) => [rank, []]));
  for (const collective of collectives) {
    for (const call of collective.calls) calls.get(call.rank)?.push({ collective, call });
  }
  for (const own of calls.values()) own.sort((a, b) => b.call.duration_ns - a.call.duration_ns);
  return { collectives, labels, calls };
}

export const spanOf = ({ first_ns, last, calls }: TraceCollective): Range => ({
  from: first_ns,
  to: Math.max(...[last, ...calls].map((call) => rangeOf(call).to)),
});

export function callAt(joins: Joins, rank: number, time: number, pixel_ns: number) {
  const within = (slack: number) =>
    joins.calls.get(rank)?.findLast(({ call }) => {
      const { from, to } = rangeOf(call);
      return from - slack <= time && time <= to + slack;
    });
  return within(0) ?? within(HIT_PIXELS * pixel_ns);
}

/** Who came last and by how much, in a sentence. */
export function lateness({ last, late_ns, ranks }: TraceCollective, { labels }: Joins): string {
  if (late_ns === null) return "The clocks are not aligned closely enough to tell who came last.";
  const among = ranks > 2 ? ` of ${ranks}` : "";
  return `${labels[last.rank]} came last${among}, ${formatTime(late_ns)} after the first.`;
}

type Box = [left: number, width: number];

/** In the middle of its box, unless it does not fit or something lies over that place. */
function drawLabel(
  surface: Surface,
  token: string,
  text: string,
  box: Box,
  y: number,
  over: Box[],
) {
  const { context, theme } = surface;
  const width = box[1] < LABELLED_FROM_WIDTH ? box[1] : context.measureText(text).width;
  const left = box[0] + (box[1] - width) / 2;
  if (box[1] - width < 8 || over.some(([x, w]) => x < left + width && x + w > left)) return;
  context.fillStyle = theme.color(token);
  context.fillText(text, left, y);
  over.push([left, width]);
}

function drawCalls(surface: Surface, row: Row, calls: readonly JoinedCall[]): void {
  const { context, view } = surface;
  const [top, height] = [row.top + INSET, row.height - 2 * INSET - 1];
  const middle = top + height / 2 + 1;
  const bars = calls.flatMap(({ collective, call }) => {
    const { first_ns, last, late_ns } = collective;
    const { from, to } = rangeOf(call);
    if (first_ns > view.to || to < view.from) return [];
    const complete = late_ns === null ? from : Math.min(last.start_ns, to);
    const isLast = late_ns !== null && call.rank === last.rank;
    const [early, joined] = [extent(surface, from, complete), extent(surface, complete, to)];
    const late = extent(surface, isLast ? first_ns : from, from);
    return { collective, from, early, joined, late };
  });
  for (const { late } of bars) fill(surface, "accent", late[0], top + height - 2, late[1], 2);
  for (const { early, joined } of bars) {
    if (early[1] > JOINED_FROM_WIDTH) fill(surface, "sunken", early[0] - 1, top, early[1], height);
    context.globalAlpha = EARLY_OPACITY;
    fill(surface, "communication", early[0], top, early[1], height);
    context.globalAlpha = 1;
    fill(surface, "communication", joined[0], top, Math.max(joined[1], 1), height);
  }
  const over: Box[] = [];
  const label = (token: string, text: string, box: Box, y = middle) =>
    drawLabel(surface, token, text, box, y, over);
  for (const { collective, from, early, joined } of bars.reverse()) {
    if (early[1] + joined[1] < JOINED_FROM_WIDTH) continue;
    label("text", `${formatTime(collective.last.start_ns - from)} early`, early);
    label("on-communication", collective.name, joined);
    over.push([early[0], early[1] + joined[1]]);
  }
  for (const { collective, late } of bars.filter(({ late }) => late[1] >= LABELLED_FROM_WIDTH)) {
    label("text", `${formatTime(collective.late_ns)} late`, late, middle - 2);
  }
}

/** A line down through the ranks, at the moment when the last one came. */
function drawJoin(surface: Surface, headings: Map<number, Row>, collective: TraceCollective) {
  const { context, view, width } = surface;
  const x = xOf(collective.last.start_ns, view, width);
  const rows = collective.calls.flatMap(({ rank }) => headings.get(rank) ?? []);
  const centers = rows.map(({ top, height }) => top + height / 2);
  const [top, bottom] = [Math.min(...centers), Math.max(...centers)];
  fill(surface, "text", x - 0.5, top, 1, bottom - top);
  rows.forEach((row, index) => {
    const isLast = collective.late_ns !== null && row.source.rank?.index === collective.last.rank;
    context.fillStyle = surface.theme.color(isLast ? "accent" : "text");
    context.beginPath();
    context.arc(x, centers[index] ?? 0, isLast ? 4 : 2, 0, 2 * Math.PI);
    context.fill();
  });
}

/** The context is already moved up by `scroll`. `marked` ones are outlined on every rank. */
export function drawJoins(
  surface: Surface,
  rows: readonly Row[],
  scroll: number,
  joins: Joins,
  marked: readonly TraceCollective[],
): void {
  const { context, view, width, height } = surface;
  const headings = new Map(rows.flatMap((row) => (row.rank ? [[row.rank.index, row]] : [])));
  for (const [rank, row] of headings) {
    if (row.top + row.height < scroll || row.top > scroll + height) continue;
    drawCalls(surface, row, joins.calls.get(rank) ?? []);
  }
  context.globalAlpha = 0.5;
  for (const collective of joins.collectives) {
    const { first_ns, last } = collective;
    if (last.start_ns < view.from || last.start_ns > view.to) continue;
    const length = xOf(rangeOf(last).to, view, width) - xOf(first_ns, view, width);
    if (length >= JOINED_FROM_WIDTH) drawJoin(surface, headings, collective);
  }
  context.globalAlpha = 1;
  for (const collective of marked) {
    for (const call of collective.calls) {
      const row = headings.get(call.rank);
      if (!row) continue;
      drawOutline(surface, rowsOf(rows, row.source), call, 1);
      const [x, length] = extent(surface, call.start_ns, rangeOf(call).to);
      Object.assign(context, { lineWidth: 1.5, strokeStyle: surface.theme.color("text") });
      context.strokeRect(x, row.top + INSET, Math.max(length, 1), row.height - 2 * INSET - 1);
    }
    drawJoin(surface, headings, collective);
  }
}
