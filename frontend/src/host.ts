// All that the dashboard knows about the page around it. TensorBoard documents none of this, so
// each piece falls back to our own window, which is also how the dashboard runs alone.

const PLUGIN = "multiprof";
const PREFIX = `p.${PLUGIN}.`;

export type UrlState = Readonly<Record<string, string>>;

/** TensorBoard's window, if we are its plugin frame. */
function tensorBoard(): Window | null {
  try {
    return window.frameElement && location.pathname.includes("/data/plugin") ? window.parent : null;
  } catch {
    return null;
  }
}

const outer = (): Window => tensorBoard() ?? window;

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const tokensOf = (hash: string) => hash.replace(/^#/, "").split("&").filter(Boolean);

export function parseHash(hash: string): UrlState {
  const ours = tokensOf(hash).filter((token) => token.startsWith(PREFIX) && token.includes("="));
  return Object.fromEntries(
    ours.map((token) => {
      const split = token.indexOf("=");
      return [decode(token.slice(PREFIX.length, split)), decode(token.slice(split + 1))];
    }),
  );
}

/** The hash that opens our tab in this state. What other dashboards keep there stays. */
export function formatHash(state: UrlState, current: string): string {
  const others = tokensOf(current).filter((t) => t.includes("=") && !t.startsWith(PREFIX));
  const ours = Object.entries(state).map(
    ([key, value]) => `${PREFIX}${encodeURIComponent(key)}=${encodeURIComponent(value)}`,
  );
  return `#${[PLUGIN, ...others, ...ours].join("&")}`;
}

export const readState = (): UrlState => parseHash(outer().location.hash);

export function linkTo(state: UrlState): string {
  const { href, hash } = outer().location;
  return href.split("#")[0] + formatHash(state, hash);
}

export function writeState(state: UrlState, history: "push" | "replace"): void {
  // The hash names our dashboard, so writing it while another is shown would switch to ours.
  if (!isShown()) return;
  const target = outer().history;
  try {
    target[history === "push" ? "pushState" : "replaceState"](target.state, "", linkTo(state));
  } catch {
    // A sandbox or a rate limit may refuse this. The page works without updating the URL.
  }
}

export function onNavigate(listener: () => void): void {
  outer().addEventListener("popstate", listener);
  outer().addEventListener("hashchange", listener);
}

/** Calls the listener now and at each change. */
export function watchTheme(listener: (dark: boolean) => void): void {
  const body = tensorBoard()?.document.body;
  const media = matchMedia("(prefers-color-scheme: dark)");
  const report = () => listener(body ? body.classList.contains("dark-mode") : media.matches);
  if (body) new MutationObserver(report).observe(body, { attributeFilter: ["class"] });
  else media.addEventListener("change", report);
  report();
}

/** TensorBoard's reload button, and its timer if the user turned that on. */
export function onReload(listener: () => void): void {
  if (tensorBoard()) Object.assign(window.frameElement as Element, { reload: listener });
}

/** Inside Jupyter or VS Code, whose frame may drop a download without a sign. */
export const isEmbedded = (): boolean => outer() !== window.top;

/** While another dashboard is shown, our frame has no height. */
export const isShown = (): boolean => window.innerHeight > 0;
