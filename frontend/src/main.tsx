import "./styles/tokens.css";
import "./styles/base.css";
import { type ComponentChildren, render as mount } from "preact";
import { setTransport, type Transport } from "./api/transport";
import type { UrlState } from "./host";
import { embeddedReport, reportTransport } from "./report/embedded";
import { LeftOut } from "./report/LeftOut";
import { App } from "./shell/App";
import { offeredTabs, offersTab, reportLimits } from "./state/offer";
import { followProfiles } from "./state/profiles";
import { followTheme } from "./state/theme";
import { followUrl } from "./state/url";
import { TABS } from "./tabs";
// Last, since it overrides the others.
import "./styles/narrow.css";

export interface Options {
  /** Answers in place of the server. The page must then hold index.css itself. */
  transport?: Transport;
  /** The ids of the tabs to offer; by default all. */
  tabs?: readonly string[];
  /** Defaults for keys that the URL lacks. */
  state?: UrlState;
  /** Shown beside "Copy link". */
  note?: ComponentChildren;
}

function loadStyles(): Promise<unknown> {
  const link = document.createElement("link");
  link.rel = "stylesheet";
  link.href = new URL("index.css", import.meta.url).href;
  document.head.append(link);
  return new Promise((resolve) => {
    link.onload = link.onerror = resolve;
  });
}

/** TensorBoard calls this, with no arguments, in an empty frame. */
export async function render({ transport, tabs, state, note }: Options = {}): Promise<void> {
  if (transport) setTransport(transport);
  document.documentElement.lang = "en";
  followTheme();
  followUrl(state);
  offeredTabs.value = tabs;
  followProfiles();
  if (!transport) await loadStyles();
  const root = document.body.appendChild(document.createElement("div"));
  root.style.height = "100%";
  mount(<App tabs={TABS.filter(({ id }) => offersTab(id))} note={note} />, root);
}

const report = embeddedReport();
if (report) {
  const { tabs, state } = report;
  reportLimits.value = report.limits;
  const note = <LeftOut report={report} />;
  void render({ transport: reportTransport(report), tabs, state, note });
}
