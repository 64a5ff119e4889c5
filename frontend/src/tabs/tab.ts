import type { ComponentType } from "preact";
import type { Contents, ProfileInfo } from "../api/types";

export interface TabProps {
  /** The chosen profile. Choosing another mounts the tab anew. */
  profile: ProfileInfo;
}

export interface Tab {
  /** Its name in the URL, and the prefix of its keys there. */
  id: string;
  name: string;
  Component: ComponentType<TabProps>;
  /** The tab is dimmed for a profile that lacks this. */
  needs?: Contents["held"][number];
  /** It shows other profiles too, so it opens even when the chosen one cannot be read. */
  severalProfiles?: boolean;
  /** It shows each side's own step mark and window, so the shell does not. */
  hasSides?: boolean;
}
