import type { Device, OneDeviceUse } from "../../api/types";
import { Card, FactList } from "../../components/Card";
import { type Column, PlainExport, PlainTable } from "../../components/table";
import type { SectionProps } from "./section";

type DeviceRow = Device & Partial<Omit<OneDeviceUse, "device">>;

function DeviceName({ index, name, process }: DeviceRow) {
  return (
    <>
      {index >= 0 && <span class="muted">{index} · </span>}
      {name ?? "Unnamed device"}
      {process && <span class="muted"> · process {process}</span>}
    </>
  );
}

const COLUMNS: Column<DeviceRow>[] = [
  { key: "index", label: "Device", kind: "count", render: DeviceName },
  { key: "name", label: "Name", kind: "text", hidden: true },
  { key: "memory_bytes", label: "Memory", kind: "bytes" },
  { key: "compute_capability", label: "Compute capability", kind: "text" },
  { key: "multiprocessors", label: "Multiprocessors", kind: "count" },
  { key: "busy_ns", label: "Busy", kind: "time" },
  { key: "exposed_communication_ns", label: "Exposed communication", kind: "time" },
  { key: "utilization", label: "Utilization", kind: "share" },
];

export function Environment({ overview, profile }: SectionProps) {
  const { devices, rank, world_size, backend, labels } = overview.facts;
  const rows = overview.device?.devices.map((use) => ({ ...use.device, ...use })) ?? devices;
  const table = { label: "Devices", rows, columns: COLUMNS };
  const facts = [
    ["Source", overview.source],
    ["Rank", rank !== null && world_size ? `${rank} of ${world_size}` : rank],
    ["Backend", backend],
    [overview.steps_inferred ? "Steps inferred from" : "Step mark", overview.step_mark],
    ...Object.entries(labels),
    [profile.files.length > 1 ? "Files" : "File", profile.files.join(", ")],
  ] as const;
  return (
    <Card
      title={rows.length ? "Devices and recording" : "Recording"}
      actions={rows.length > 0 && <PlainExport<DeviceRow> {...table} />}
    >
      <div class="stack">
        {rows.length > 0 && <PlainTable<DeviceRow> {...table} />}
        <FactList facts={facts} />
      </div>
    </Card>
  );
}
