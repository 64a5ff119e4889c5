import type { ComponentChildren } from "preact";
import type { Link } from "../api/types";
import { linkTo } from "../host";
import { offersDetails, offersProfile, offersTab } from "../state/offer";
import { profileChanges } from "../state/switching";
import { type Changes, changed, navigate, tabChanges, urlState } from "../state/url";
import { announce } from "./Copy";

export interface Destination {
  tab: string;
  /** The tab's whole state, in unprefixed keys: `{ search: "gemm" }` sets `kernel.search`. */
  state?: Changes;
  profile?: string;
}

function changesFor({ tab, state = {}, profile }: Destination): Changes {
  // Where a report lacks a row's details, the link finds the row and leaves it closed.
  const { open } = state;
  const held = open && !offersDetails(tab, open, profile) ? { open: null, search: open } : {};
  return { ...profileChanges(profile), ...tabChanges(urlState.value, tab, { ...state, ...held }) };
}

const isOffered = ({ tab, profile }: Destination) => offersTab(tab) && offersProfile(profile);

export function openTab(destination: Destination): void {
  if (isOffered(destination)) navigate(changesFor(destination));
  else
    announce(`This report does not hold that ${offersTab(destination.tab) ? "profile" : "tab"}.`);
}

/** Props for an anchor. It has a real URL, so it can be copied or opened in a new window. */
export function linkProps(destination: Destination) {
  if (!isOffered(destination)) return {};
  return {
    href: linkTo(changed(urlState.value, changesFor(destination))),
    onClick(event: MouseEvent) {
      event.stopPropagation();
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      openTab(destination);
    },
  };
}

/** In a report, a link to a missing tab is hidden, and one to a missing profile is text. */
export function TabLink(props: Destination & { children: ComponentChildren }) {
  if (!offersTab(props.tab)) return null;
  if (!offersProfile(props.profile)) return <span>{props.children}</span>;
  return <a {...linkProps(props)}>{props.children}</a>;
}

/** A link that the server has worded. */
export function ResultLink({ link: { tab, state, profile, label } }: { link: Link }) {
  return (
    <TabLink tab={tab} state={state} profile={profile ?? undefined}>
      {label}
    </TabLink>
  );
}
