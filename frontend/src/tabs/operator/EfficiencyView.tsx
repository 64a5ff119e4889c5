import { transport } from "../../api/transport";
import type { Efficiency, EfficiencyRow } from "../../api/types";
import { useView } from "../../api/useView";
import { Card } from "../../components/Card";
import { GroupBy } from "../../components/GroupBy";
import { Loaded } from "../../components/States";
import { Table, viewRows } from "../../components/table";
import { formatCount } from "../../format/numbers";
import { givenFigures } from "../../state/figures";
import { currentProfile } from "../../state/profiles";
import { navigate, useUrlChoice, useUrlState } from "../../state/url";
import { efficiencyColumns } from "./efficiencyColumns";
import type { CallFilter } from "./filter";
import { Roofline } from "./Roofline";

const GROUPINGS = ["shape", "name"] as const;
const MAX_POINTS = 500;

/** A peak that the reader types. It is ignored unless it is a number that the server takes. */
function usePeak(key: string) {
  const [text, setText] = useUrlState(`operator.${key}`);
  const value = Number(text);
  return { text, setText, value: value >= 1e-6 && value <= 1e9 ? value : undefined };
}

function PeakInput({ unit, peak }: { unit: string; peak: ReturnType<typeof usePeak> }) {
  return (
    <label class="search-box operator-peak">
      <input
        aria-label={`Peak ${unit}`}
        aria-invalid={!!peak.text && !peak.value}
        inputMode="decimal"
        placeholder="Peak"
        key={peak.text}
        defaultValue={peak.text}
        onChange={(event) => peak.setText(event.currentTarget.value.trim())}
      />
      {unit}
    </label>
  );
}

function peakNote({ gpu, roofs, peak_bytes_per_second }: Efficiency, typed: boolean): string {
  if (gpu) return `Peaks from the datasheet of the ${gpu}${typed ? ", except yours" : ""}`;
  if (roofs.length || peak_bytes_per_second) return "Under the peaks that you gave";
  const advice = transport.frozen ? "" : " Give them to draw its roof.";
  return `No peaks are known for this device.${advice}`;
}

export function EfficiencyView({ filter }: { filter: CallFilter }) {
  const [group_by, setGrouping] = useUrlChoice("operator.rates", GROUPINGS);
  const [compute, memory] = [usePeak("peak_tflops"), usePeak("peak_bandwidth")];
  const given = givenFigures(currentProfile.value);
  const peaks = { peak_tflops: compute.value ?? given.peak_tflops, peak_bandwidth: memory.value };
  const query = { ...filter, group_by, ...given, ...peaks };
  const open = ({ name, shapes }: EfficiencyRow) =>
    navigate({ "operator.view": null, "operator.open": name, "operator.shapes": shapes });
  return (
    <Loaded from={useView("efficiency", { ...query, limit: MAX_POINTS })}>
      {(result) => (
        <>
          <Card
            title="Roofline"
            note={peakNote(result, !!(peaks.peak_tflops ?? memory.value))}
            actions={
              !transport.frozen && (
                <>
                  <PeakInput unit="TFLOP/s" peak={compute} />
                  <PeakInput unit="GB/s" peak={memory} />
                </>
              )
            }
          >
            <p class="operator-summary">
              {result.headline} {result.mfu !== null && result.mfu_basis?.headline}{" "}
              {result.page.total > MAX_POINTS && (
                <span class="muted">
                  The plot holds the {formatCount(MAX_POINTS)} longest rows.
                </span>
              )}
            </p>
            <Roofline result={result} onOpen={open} />
          </Card>
          <div class="panel">
            <Table
              label="Efficiency"
              id="operator.efficiency"
              source={viewRows("efficiency", query)}
              columns={efficiencyColumns(result.basis)}
              sort="time_ns"
              onOpen={open}
              toolbar={
                <GroupBy
                  title="Efficiency"
                  groupings={GROUPINGS}
                  labels={{ shape: "Input shape", name: "Name" }}
                  value={group_by}
                  onChange={setGrouping}
                />
              }
            />
          </div>
        </>
      )}
    </Loaded>
  );
}
