// The window and the selection, kept in the URL.
import { useEffect, useLayoutEffect, useMemo } from "preact/hooks";
import { type Changes, type HistoryMode, navigate, urlState } from "../../state/url";
import { parseRange, type Range } from "../../timeline/range";
import { type Change, Viewport } from "../../timeline/viewport";

const SETTLE_MS = 200;

export const chosenWindow = () =>
  parseRange(urlState.value["trace.from"], urlState.value["trace.to"]);

export function chosenEvent(): number | undefined {
  const text = urlState.value["trace.event"] ?? "";
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

/** The key of the source that the selection is in. */
export const chosenSource = (profile: string) => urlState.value["trace.of"] ?? profile;

export function chosenRange(): Range | undefined {
  const [, from, to] = /^(-?\d+)-(-?\d+)$/.exec(urlState.value["trace.range"] ?? "") ?? [];
  return parseRange(from, to);
}

/** Each profile counts time from its own start, so `trace.clock` says whose times these are. */
export const windowKeys = (window?: Range, profile?: string): Changes => ({
  "trace.from": window && String(Math.round(window.from)),
  "trace.to": window && String(Math.round(window.to)),
  "trace.clock": window && profile,
});

const windowInUrl = () => JSON.stringify(chosenWindow());

/** Writes the viewport to the URL. A step gets an entry in the history, as does a run of moves. */
class WindowAddress {
  readonly viewport: Viewport;
  private timer?: number;
  /** Reading this back must not undo the moves since. */
  private written?: object;
  private movedTo?: string;

  constructor(
    private readonly profile: string,
    whole: Range,
  ) {
    this.viewport = new Viewport(whole, chosenWindow(), (change) => this.onChange(change));
  }

  /** Writes the window too, since a URL with only an event zooms to that event. */
  select({ of, event, range }: { of?: string; event?: number; range?: Range }): void {
    this.write("push", {
      "trace.of": of === this.profile ? null : of,
      "trace.event": event?.toString(),
      "trace.range": range && `${Math.floor(range.from)}-${Math.floor(range.to) + 1}`,
    });
  }

  /** For a URL that names no window. */
  openAt(range: Range): void {
    this.viewport.place(range);
    this.write("replace");
  }

  /** Writes a move that has not settled yet. */
  flush = (): void => {
    if (this.timer === undefined) return;
    const continues = this.movedTo !== undefined && this.movedTo === windowInUrl();
    this.write(continues ? "replace" : "push");
    this.movedTo = windowInUrl();
  };

  /** Follows a link or Back. */
  read(): void {
    if (urlState.peek() === this.written) return;
    this.cancel();
    const { viewport } = this;
    const named = chosenWindow();
    // If the URL has an event but no window, the window is set when the event has loaded.
    const wanted = named ?? (chosenEvent() === undefined ? viewport.whole : viewport.target);
    const differs = (key: keyof Range) => Math.abs(wanted[key] - viewport.target[key]) >= 1;
    if (differs("from") || differs("to")) viewport.follow(wanted);
    // The window stays as it was named, since ranks that are still loading may widen the axis.
    if (named && !urlState.peek()["trace.clock"]) {
      navigate(windowKeys(named, this.profile), "replace");
    }
  }

  cancel(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private onChange(change: Change): void {
    this.cancel();
    if (change === "move") this.timer = setTimeout(this.flush, SETTLE_MS);
    else this.write("push");
  }

  private write(history: HistoryMode, others?: Changes): void {
    this.cancel();
    const { target, whole } = this.viewport;
    const event = others ? others["trace.event"] : chosenEvent();
    // Without a window, all is shown on any worker.
    const isImplied = target.from <= whole.from && target.to >= whole.to && event === undefined;
    navigate({ ...windowKeys(isImplied ? undefined : target, this.profile), ...others }, history);
    this.written = urlState.peek();
  }
}

export function useWindowAddress(profile: string, whole: Range): WindowAddress {
  const address = useMemo(() => new WindowAddress(profile, whole), [profile, whole.from, whole.to]);
  useLayoutEffect(() => address.read(), [address, urlState.value]);
  useEffect(() => {
    // Whatever leads away from the tab begins with one of these.
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    addEventListener("pointerdown", address.flush, options);
    addEventListener("focusout", address.flush, options);
    return () => {
      listening.abort();
      address.cancel();
    };
  }, [address]);
  return address;
}
