import type { Gap, IdleCause, Idle as IdleResult } from "../../api/types";
import { useView } from "../../api/useView";
import { RankedBars } from "../../components/Bars";
import { Card } from "../../components/Card";
import { Loaded } from "../../components/States";
import { openTab } from "../../components/TabLink";
import { type Column, memoryRows, Table } from "../../components/table";
import type { Color } from "../../format/categories";
import { shortenName } from "../../format/names";
import { MISSING } from "../../format/numbers";
import { offersTab } from "../../state/offer";
import { FrameName } from "./FrameName";
import type { SectionProps } from "./section";
import "./diagnosis.css";

const SHOWN_CALLS = 6;

const CAUSES: Record<IdleCause["cause"], { color: Color; help: string }> = {
  profiler: { color: "other", help: "The profiler holds up the host. It is no cost of the job." },
  dataloader: { color: "dataloader", help: "The host is in the DataLoader." },
  blocked: {
    color: "runtime",
    help: "The host is in a synchronisation or a blocking copy, though the device has no work.",
  },
  runtime: { color: "runtime", help: "The host is in a runtime call, such as a launch." },
  host: { color: "host", help: "The host runs an operator that has yet to launch work." },
  other: { color: "other", help: "The host is in no recorded call: mostly Python." },
  queued: { color: "device", help: "The next work has been launched and has not yet begun." },
  unknown: { color: "other", help: "The trace lacks the next launch, or the work that ran then." },
};

export const causeBars = (causes: IdleCause[]) =>
  causes.map(({ cause, name, idle_ns, share }) => ({
    name,
    share,
    help: CAUSES[cause].help,
    parts: [{ label: name, value: idle_ns, color: CAUSES[cause].color }],
  }));

const GAP_COLUMNS: Column<Gap>[] = [
  {
    key: "host_activity",
    label: "The host is in",
    kind: "text",
    width: 280,
    render: ({ host_activity }) => <FrameName name={host_activity ?? MISSING} />,
  },
  { key: "duration_ns", label: "Gap", kind: "time", bar: "other" },
  {
    key: "waiting_ns",
    label: "Waits for host",
    kind: "time",
    help: "Until the launch of the next work has ended. For the rest, that work is queued.",
  },
  { key: "step", label: "Step", kind: "text" },
  {
    key: "next_work",
    label: "Next on the device",
    kind: "text",
    width: 240,
    render: ({ next_work }) => (
      <span class="ellipsis">{next_work ? shortenName(next_work).head : MISSING}</span>
    ),
  },
  { key: "device", label: "Device", kind: "count", hidden: true },
  { key: "start_ns", label: "Start", kind: "time", hidden: true },
];

function Causes({ idle }: { idle: IdleResult }) {
  const per = idle.basis === "step" ? "per step" : "in all";
  const calls = idle.host_calls.slice(0, SHOWN_CALLS).map(({ name, idle_ns }) => ({
    name,
    parts: [{ label: "Idle", value: idle_ns, color: "host" } as const],
  }));
  return (
    <div class="columns idle-causes">
      <div>
        <h3>
          By cause <span class="muted">{per}</span>
        </h3>
        <RankedBars items={causeBars(idle.rows)} swatches />
      </div>
      {calls.length > 0 && (
        <div>
          <h3>
            By the host's innermost call <span class="muted">{per}</span>
          </h3>
          <RankedBars items={calls} />
        </div>
      )}
    </div>
  );
}

export function Idle({ overview }: SectionProps) {
  const hasTrace = offersTab("trace");
  return (
    <Loaded from={useView("idle", overview.device ? {} : null)} optional>
      {(idle) =>
        idle.rows.length > 0 && (
          <Card title="Where the device idles" note={idle.headline} flush>
            <Causes idle={idle} />
            <Table
              label="Longest gaps"
              id="overview.gaps"
              toolbar={
                <h3>
                  Longest gaps{" "}
                  {hasTrace && <span class="muted">open one to see it in the trace</span>}
                </h3>
              }
              source={memoryRows(idle.gaps)}
              columns={GAP_COLUMNS}
              sort="duration_ns"
              maxRows={5}
              onOpen={
                hasTrace ? ({ link }) => openTab({ tab: link.tab, state: link.state }) : undefined
              }
            />
          </Card>
        )
      }
    </Loaded>
  );
}
