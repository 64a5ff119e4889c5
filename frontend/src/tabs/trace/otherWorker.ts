import { useEffect } from "preact/hooks";
import { fetchView } from "../../api/client";
import type { TraceAlignment, TraceOutline } from "../../api/types";
import { announce } from "../../components/Copy";
import { navigate, urlState } from "../../state/url";
import { type Range, shifted } from "../../timeline/range";
import { chosenWindow, windowKeys } from "./address";

const NOTE_MS = 6000;
const NOTED_OFFSET_NS = 1e6;
const NOTES: Record<TraceAlignment["basis"], string | undefined> = {
  clock: undefined,
  collectives: "These workers' clocks disagree, so their collectives line them up.",
  steps: "These workers' clocks disagree, so their steps line them up.",
  start: "These workers were recorded at different times, so their starts line them up.",
};

/** The same moment in this profile, if it holds that, and what the reader should know. */
function moved(window: Range, { shift_ns, offset_ns, basis }: TraceAlignment, end: number) {
  const here = shifted(window, shift_ns);
  if (here.to > 0 && here.from < end) {
    return { here, note: Math.abs(offset_ns) < NOTED_OFFSET_NS ? undefined : NOTES[basis] };
  }
  return { note: "This worker was not recorded at that moment, so all of it is shown." };
}

/** Rewrites a window that another worker left in the URL. True until that is done. */
export function useWindowOfOtherWorker(profile: string, outline?: TraceOutline): boolean {
  const [window, baseline] = [chosenWindow(), urlState.value["trace.clock"]];
  const isForeign = !!window && !!baseline && baseline !== profile;
  useEffect(() => {
    if (!isForeign || !outline || outline.absent) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    fetchView("trace_alignment", { profile, baseline }, { signal })
      .then((alignment) => moved(window, alignment, outline.end_ns))
      .catch((error: Error) => ({ here: undefined, note: `All is shown. ${error.message}` }))
      .then(({ here, note }) => {
        if (signal.aborted) return;
        navigate(windowKeys(here, profile), "replace");
        if (note) announce(note, NOTE_MS);
      });
    return () => controller.abort();
  }, [isForeign, baseline, window?.from, window?.to, outline]);
  return isForeign;
}
