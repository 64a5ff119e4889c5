import { currentProfile, profiles } from "../state/profiles";

const KEPT_MS = 60_000;

/** Saves what a URL holds, or content made in the page, as a file. */
export function download(source: string | Blob, fileName: string): void {
  const link = document.createElement("a");
  link.href = typeof source === "string" ? source : URL.createObjectURL(source);
  link.download = fileName;
  link.click();
  if (typeof source !== "string") setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
}

/** The run, with the worker and the span where it has several. */
function namesOf(profile: string): string[] {
  const info = profiles.value.find(({ id }) => id === profile);
  if (!info) return [profile.replace(/^run:/, "")];
  const siblings = profiles.value.filter(({ run }) => run === info.run);
  const hasWorkers = info.run === "." || siblings.some(({ worker }) => worker !== info.worker);
  const hasSpans = siblings.some(({ worker, span }) => worker === info.worker && span > 1);
  return [info.run, hasWorkers ? info.worker : "", hasSpans ? `span${info.span}` : ""];
}

/** A file's name without its extension. `from` holds profiles' ids or `run:<name>`. */
export function fileStem(what: string, from = [currentProfile.value?.id ?? ""]): string {
  const origin = from.map((profile) => namesOf(profile).join("-")).join("-vs-");
  const words = `${origin}-${what.toLowerCase()}`.split(/[^\p{L}\p{N}_.]+/u);
  return words.filter((word) => /[^.]/.test(word)).join("-");
}
