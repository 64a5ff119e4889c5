import { fetchView } from "../api/client";
import { useResource } from "../api/useView";
import { stepThrough } from "../components/Segmented";
import { tip } from "../components/Tooltip";
import { currentProfile } from "../state/profiles";
import { navigate } from "../state/url";
import type { Tab } from "../tabs/tab";

const NOTHING = "This profile has nothing for this tab. Open it to see why.";

/** What the open profile holds; undefined until that is known. */
function useContents() {
  const info = currentProfile.value;
  const profile = info && !info.error ? info.id : null;
  // Without the profile's warnings, which are for the tabs' own views to show.
  const { data, stale } = useResource(profile, async (options) => {
    const { held } = await fetchView("contents", { profile: info?.id }, options);
    return { held, warnings: [] };
  });
  return stale ? undefined : data?.held;
}

export function TabList({ tabs, current }: { tabs: readonly Tab[]; current: Tab }) {
  const held = useContents();
  const isEmpty = ({ needs }: Tab) => !!needs && !!held && !held.includes(needs);
  const onKeyDown = (event: KeyboardEvent) => {
    const next = stepThrough(event, tabs, tabs.indexOf(current));
    if (next) navigate({ tab: next.id });
  };
  return (
    <div class="tabs" role="tablist" aria-label="Views" onKeyDown={onKeyDown}>
      {tabs.map((tab) => (
        <button
          key={tab.id}
          id={`tab-${tab.id}`}
          type="button"
          role="tab"
          class={isEmpty(tab) ? "dimmed" : undefined}
          aria-selected={tab === current}
          aria-description={isEmpty(tab) ? NOTHING : undefined}
          aria-controls="tab-panel"
          tabIndex={tab === current ? 0 : -1}
          onClick={() => navigate({ tab: tab.id })}
          {...tip(isEmpty(tab) && tab !== current && NOTHING)}
        >
          {tab.name}
        </button>
      ))}
    </div>
  );
}
