// Back and Forward return to where a view was scrolled. The browser does that only for a whole
// page, and before our content has loaded.
import { useEffect } from "preact/hooks";
import { onNavigate, type UrlState } from "../host";
import { urlState } from "../state/url";

/** By the scroller's name. */
type Positions = Map<string, { top: number; left: number }>;

const REMEMBERED_VIEWS = 200;
const SETTLE_MS = 500;
const READER_INPUT = ["wheel", "pointerdown", "keydown"];
const SCROLLERS = "#tab-panel, #tab-panel :is([aria-label], [class])";

const remembered = new Map<string, Positions>();
const viewKey = (state: UrlState) => JSON.stringify(Object.entries(state).sort());

/** A name that the element has again when it is drawn anew. */
const nameOf = (element: Element) =>
  `${element.role} ${element.getAttribute("aria-label") ?? element.classList[0]}`;

function remember(state: UrlState, scrolled: Set<Element>): void {
  const positions: Positions = new Map();
  for (const element of scrolled) {
    if (!element.isConnected) scrolled.delete(element);
    else positions.set(nameOf(element), { top: element.scrollTop, left: element.scrollLeft });
  }
  const key = viewKey(state);
  remembered.delete(key);
  remembered.set(key, positions);
  if (remembered.size > REMEMBERED_VIEWS) remembered.delete(remembered.keys().next().value ?? "");
}

/** Holds the positions while the content arrives, unless the reader acts first. */
function restore(positions: Positions): () => void {
  let timer = 0;
  const apply = () => {
    for (const element of document.querySelectorAll(SCROLLERS)) {
      const position = positions.get(nameOf(element));
      if (position) element.scrollTo(position);
    }
    clearTimeout(timer);
    const isLoading = document.querySelector('[role="progressbar"], [aria-busy="true"]');
    if (!isLoading) timer = setTimeout(stop, SETTLE_MS);
  };
  const observer = new MutationObserver(apply);
  const stop = () => {
    observer.disconnect();
    clearTimeout(timer);
    for (const type of READER_INPUT) removeEventListener(type, stop, true);
  };
  for (const type of READER_INPUT) addEventListener(type, stop, true);
  observer.observe(document.body, { childList: true, subtree: true, attributes: true });
  return stop;
}

export function useScrollHistory(): void {
  useEffect(() => {
    const scrolled = new Set<Element>();
    const onScroll = ({ target }: Event) => {
      if (target instanceof Element && target.matches(SCROLLERS)) scrolled.add(target);
    };
    addEventListener("scroll", onScroll, true);

    let shown = urlState.peek();
    let stop = () => {};
    // This runs before the new view is drawn, so the old one can still be measured.
    urlState.subscribe((next) => {
      if (viewKey(next) === viewKey(shown)) return;
      remember(shown, scrolled);
      shown = next;
    });
    onNavigate(() => {
      stop();
      const positions = remembered.get(viewKey(urlState.peek()));
      if (positions?.size) stop = restore(positions);
    });
  }, []);
}
