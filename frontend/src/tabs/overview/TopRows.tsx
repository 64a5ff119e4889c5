import { extentName } from "../../api/stepMark";
import type { OperatorRow, Overview } from "../../api/types";
import { type Part, RankedBars } from "../../components/Bars";
import { Card } from "../../components/Card";
import { TabLink } from "../../components/TabLink";
import { RANKINGS } from "../operator/columns";
import { passesOf } from "./GraphFunctions";
import type { SectionProps } from "./section";

function operatorParts(row: OperatorRow, rankedBy: Overview["operators_ranked_by"]): Part[] {
  if (rankedBy === "total_ns") return passesOf(row);
  const color = rankedBy.startsWith("device") ? "device" : "host";
  return [{ label: RANKINGS[rankedBy], value: row[rankedBy] ?? 0, color }];
}

export function TopRows({ overview }: SectionProps) {
  const rankedBy = overview.operators_ranked_by;
  const operators = overview.top_operators
    .filter((row) => row[rankedBy])
    .map((row) => ({
      name: row.name,
      parts: operatorParts(row, rankedBy),
      share: row.share,
      link: { tab: "operator", state: { open: row.name } },
    }));
  const kernels = overview.top_kernels
    .filter((row) => row.total_ns)
    .map((row) => ({
      name: row.name,
      parts: [{ label: "Total", value: row.total_ns ?? 0, color: "kernel" } as const],
      share: row.share,
      link: { tab: "kernel", state: { open: row.name } },
    }));
  if (!operators.length && !kernels.length) return null;
  // Say so, since the neighbouring cards show times per step.
  const span = overview.steps.length ? `, ${extentName()}` : "";
  return (
    <div class="columns">
      {operators.length > 0 && (
        <Card
          title="Top operators"
          note={`by ${RANKINGS[rankedBy]}${span}`}
          actions={<TabLink tab="operator">All operators</TabLink>}
        >
          <RankedBars items={operators} />
        </Card>
      )}
      {kernels.length > 0 && (
        <Card
          title="Top kernels"
          note={`by total time${span}`}
          actions={<TabLink tab="kernel">All kernels</TabLink>}
        >
          <RankedBars items={kernels} />
        </Card>
      )}
    </div>
  );
}
