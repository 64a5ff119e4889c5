// How the ranks' clocks were aligned, in words.
import type { TraceRank } from "../../api/types";
import { formatTime, plural } from "../../format/numbers";

const UNMEASURED = {
  clock: "the machines' clocks are taken on trust",
  steps: "the clocks disagree, so steps of the same name are lined up",
  start: "the recordings do not overlap, so their starts are lined up",
};

const isMeasured = (rank: TraceRank) => rank.error_ns !== null;
const fallback = ({ basis }: TraceRank) => UNMEASURED[basis as keyof typeof UNMEASURED];
const size = ({ offset_ns }: TraceRank) => formatTime(Math.abs(offset_ns));

const within = ({ error_ns }: TraceRank) =>
  error_ns ? `within ${formatTime(error_ns)}` : "exactly";

const method = ({ basis, calls }: TraceRank) =>
  basis === "collectives"
    ? `the ends of ${plural(calls, "matched collective")}`
    : `${plural(calls, "send")} matched with their receives`;

function offset(rank: TraceRank, base: TraceRank): string {
  const error = formatTime(rank.error_ns ?? 0);
  if (!rank.offset_ns) return `agrees with ${base.label}'s ${within(rank)}`;
  const side = rank.offset_ns > 0 ? "ahead of" : "behind";
  return `is ${size(rank)} ${side} ${base.label}'s${rank.error_ns ? ` (± ${error})` : ""}`;
}

/** Beside a rank's name. */
export function offsetNote(rank: TraceRank, base: TraceRank): string {
  if (rank === base) return "reference";
  if (!isMeasured(rank)) return "not aligned";
  return rank.offset_ns ? `clock ${rank.offset_ns > 0 ? "+" : "−"}${size(rank)}` : "same clock";
}

export function alignmentHelp(rank: TraceRank, base: TraceRank): string {
  if (rank === base) return "The axis shows its time.";
  if (isMeasured(rank)) return `Its clock ${offset(rank, base)}. Aligned on ${method(rank)}.`;
  const moved = rank.offset_ns ? ` Its clock then ${offset(rank, base)}.` : "";
  return `No matched collective joins it to ${base.label}: ${fallback(rank)}.${moved}`;
}

/** About all the ranks that are shown. */
export function alignmentSummary(shown: readonly TraceRank[], base: TraceRank): string {
  const others = shown.filter((rank) => rank !== base);
  const [measured, rest] = [others.filter(isMeasured), others.filter((r) => !isMeasured(r))];
  const error = (rank: TraceRank) => rank.error_ns ?? 0;
  const [most] = measured.sort(
    (a, b) => Math.abs(b.offset_ns) - Math.abs(a.offset_ns) || error(b) - error(a),
  );
  const sentences = [];
  if (most && measured.length > 1 && !most.offset_ns) {
    sentences.push(`The clocks agree ${within(most)}, by ${method(most)}.`);
  } else if (most) {
    const which = measured.length > 1 ? ", the most of those shown" : "";
    sentences.push(
      `Aligned on ${method(most)}: ${most.label}'s clock ${offset(most, base)}${which}.`,
    );
  }
  if (rest[0]) {
    const who = rest.length > 1 ? plural(rest.length, "rank") : rest[0].label;
    const how = [...new Set(rest.map(fallback))].join(", or ");
    sentences.push(`There is no matched collective to align ${who} on: ${how}.`);
  }
  return sentences.join(" ");
}
