import { profiles } from "../state/profiles";
import { TabLink } from "./TabLink";

interface Props {
  lead: string;
  tab: string;
  sources: readonly string[];
}

const MAX_LINKS = 6;

/** For a tab without data: links to the latest profile of each worker that would fill it. */
export function OtherProfiles({ lead, tab, sources }: Props) {
  const fitting = profiles.value.filter((info) => !info.error && sources.includes(info.source));
  const latest = [...new Map(fitting.map((info) => [`${info.run}/${info.worker}`, info]))];
  if (!latest.length) return null;
  return (
    <p class="muted" style={{ textAlign: "center" }}>
      {lead}
      {latest.slice(0, MAX_LINKS).map(([name, info], index) => (
        <span key={info.id}>
          {index ? ", " : " "}
          <TabLink tab={tab} profile={info.id}>
            {name.replace(/^\.\//, "")}
          </TabLink>
        </span>
      ))}
      {latest.length > MAX_LINKS && ", …"}
    </p>
  );
}
