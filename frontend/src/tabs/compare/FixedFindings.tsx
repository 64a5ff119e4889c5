import { useView } from "../../api/useView";
import { Card, StatTile, Tiles } from "../../components/Card";
import { Prose } from "../../components/Prose";
import { Loaded } from "../../components/States";
import type { queryOf } from "./sides";

export function FixedFindings({ sides }: { sides: ReturnType<typeof queryOf> }) {
  return (
    <Loaded from={useView("fixed", sides)} optional>
      {({ rows, predicted_saving_ns, measured_saving_ns }) =>
        rows.length > 0 && (
          <Card title="Findings that are gone" note="The baseline has them, the candidate does not">
            <div class="stack">
              <Tiles>
                <StatTile
                  label="Predicted saving"
                  value={predicted_saving_ns}
                  kind="time"
                  help="Per step, by a replay of the baseline with these fixes."
                />
                <StatTile
                  label="Measured saving"
                  value={measured_saving_ns}
                  kind="time"
                  help="The fall of the mean step, with whatever else was changed."
                />
              </Tiles>
              {rows.map(({ rule, message, assumed }) => (
                <p key={rule}>
                  <Prose text={message} />{" "}
                  <span class="muted">
                    Assumed: <Prose text={assumed} />
                  </span>
                </p>
              ))}
            </div>
          </Card>
        )
      }
    </Loaded>
  );
}
