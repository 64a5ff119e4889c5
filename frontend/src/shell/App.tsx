import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { CopyButton, CopyLayer } from "../components/Copy";
import { Failed, Message, Progress } from "../components/States";
import { TooltipLayer } from "../components/Tooltip";
import { linkTo } from "../host";
import { currentProfile, listError, profileList, refreshProfiles } from "../state/profiles";
import { urlState } from "../state/url";
import type { Tab } from "../tabs/tab";
import { Problems, Unreadable, Warnings } from "./Notices";
import { ProfilePickers } from "./ProfilePickers";
import { StepBars, StepPickers } from "./StepSettings";
import { useScrollHistory } from "./scrollHistory";
import { TabList } from "./TabList";
import { Welcome } from "./Welcome";
import "./shell.css";

function TabContent({ tab }: { tab: Tab }) {
  const [crash, retry] = useErrorBoundary((error) => console.error(error));
  const profile = currentProfile.value;
  if (crash) return <Failed error={String(crash)} retry={retry} />;
  if (!profile) {
    if (profileList.value?.scanning) return <Searching />;
    return (
      <Message title="This profile is not in the logdir">
        <p>
          The link names <code>{urlState.value.profile}</code>. Its file may have been moved,
          removed or overwritten with something else. Choose a run above.
        </p>
      </Message>
    );
  }
  if (profile.error && !tab.severalProfiles) return <Unreadable profile={profile} />;
  return <tab.Component profile={profile} />;
}

const Searching = () => <Progress loading={{ stage: "Looking for profiles", progress: null }} />;

interface Props {
  tabs: readonly Tab[];
  note?: ComponentChildren;
}

function Dashboard({ tabs, note }: Props) {
  const list = profileList.value;
  const tab = tabs.find(({ id }) => id === urlState.value.tab) ?? tabs[0];
  if (!list && listError.value) return <Failed error={listError.value} retry={refreshProfiles} />;
  if (!list || !tab || (list.scanning && !list.rows.length)) return <Searching />;
  if (!list.rows.length) return <Welcome />;
  return (
    <>
      <header class="top">
        <div class="top-row row">
          <ProfilePickers />
          <span class="grow" />
          {!tab.hasSides && <StepPickers />}
          <Problems />
          {note}
          <CopyButton label="Copy link" icon="link" text={() => linkTo(urlState.value)} />
        </div>
        <TabList tabs={tabs} current={tab} />
      </header>
      <div id="tab-panel" class="content stack" role="tabpanel" aria-labelledby={`tab-${tab.id}`}>
        {!tab.hasSides && <StepBars />}
        <Warnings />
        {/* The key makes sure that nothing of one profile is ever shown under another's name. */}
        <TabContent key={`${tab.id} ${currentProfile.value?.id}`} tab={tab} />
      </div>
    </>
  );
}

export function App(props: Props) {
  useScrollHistory();
  return (
    <div class="app">
      <Dashboard {...props} />
      <TooltipLayer />
      <CopyLayer />
    </div>
  );
}
