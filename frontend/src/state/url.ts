// The whole view lives in the URL: `profile`, `tab`, and each tab's keys as `<tab>.<name>`.
import { signal } from "@preact/signals";
import { onNavigate, readState, type UrlState, writeState } from "../host";

export type Changes = Readonly<Record<string, string | null | undefined>>;
/** `push` adds a history entry; `replace` is for typing, dragging and zooming. */
export type HistoryMode = "push" | "replace";

export const urlState = signal<UrlState>({});

let defaultState: UrlState = {};

/** `defaults` apply to keys that the URL lacks. */
export function followUrl(defaults: UrlState = {}): void {
  defaultState = defaults;
  const read = () => {
    urlState.value = { ...defaultState, ...readState() };
  };
  onNavigate(read);
  read();
}

/** An empty or null value removes its key. */
export function changed(state: UrlState, changes: Changes): UrlState {
  const entries = Object.entries({ ...state, ...changes });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => !!entry[1]));
}

export function navigate(changes: Changes, history: HistoryMode = "push"): void {
  const next = { ...defaultState, ...changed(urlState.peek(), changes) };
  if (JSON.stringify(next) === JSON.stringify(urlState.peek())) return;
  urlState.value = next;
  writeState(next, history);
}

/** The changes that open a tab with just this state, whose keys lack the tab's prefix. */
export function tabChanges(current: UrlState, tab: string, state: Changes): Changes {
  const prefix = `${tab}.`;
  const old = Object.keys(current).filter((key) => key.startsWith(prefix));
  return {
    tab,
    ...Object.fromEntries(old.map((key) => [key, null])),
    ...Object.fromEntries(Object.entries(state).map(([key, value]) => [prefix + key, value])),
  };
}

/** Like `useState`, in the URL. The fallback is left out of it. */
export function useUrlState(key: string, fallback = "", history: HistoryMode = "push") {
  const set = (value: string | null) =>
    navigate({ [key]: value === fallback ? null : value }, history);
  return [urlState.value[key] ?? fallback, set] as const;
}

/** One of several choices: the first, unless the URL names another of them. */
export function useUrlChoice<T extends string>(key: string, choices: readonly T[]) {
  const [value, set] = useUrlState(key, choices[0]);
  return [(choices.find((choice) => choice === value) ?? choices[0]) as T, set] as const;
}
