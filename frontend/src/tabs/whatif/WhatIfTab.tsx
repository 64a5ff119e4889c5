import type { Kinds, WhatIf } from "../../api/types";
import { useView } from "../../api/useView";
import { Legend, PartList, StackedBar, sumOf } from "../../components/Bars";
import { Card } from "../../components/Card";
import { Prose } from "../../components/Prose";
import { Loaded } from "../../components/States";
import { tip } from "../../components/Tooltip";
import { formatTime } from "../../format/numbers";
import { Controls } from "./Controls";
import { CriticalPath } from "./CriticalPath";
import { Curve } from "./Curve";
import { parseChange, textOf, useChanges } from "./changes";
import { partsOf } from "./kinds";
import "./whatif.css";

function Bar({ label, kinds, scale }: { label: string; kinds: Kinds | null; scale: number }) {
  const parts = partsOf(kinds).filter((part) => part.value > 0);
  return (
    <div class="whatif-bar" tabIndex={0} {...tip(<PartList parts={parts} />)}>
      <span class="muted">{label}</span>
      <strong>{formatTime(sumOf(parts))}</strong>
      <StackedBar parts={parts} scale={scale} />
    </div>
  );
}

function Outcome({ result }: { result: WhatIf }) {
  const { measured_kinds_ns, predicted_kinds_ns, basis, ranks } = result;
  const scale = Math.max(result.measured_ns ?? 0, result.predicted_ns ?? 0);
  const after = partsOf(predicted_kinds_ns);
  const shown = partsOf(measured_kinds_ns).filter((part, at) => part.value || after[at]?.value);
  const note = `By what it waits on${ranks > 1 ? `, with ${ranks} ranks replayed together` : ""}`;
  return (
    <Card
      title={basis === "step" ? "The mean step" : "The whole span"}
      note={note}
      actions={<Legend items={shown} />}
    >
      <Bar label="Measured" kinds={measured_kinds_ns} scale={scale} />
      <Bar label="Predicted" kinds={predicted_kinds_ns} scale={scale} />
    </Card>
  );
}

function Replay({ unchanged }: { unchanged: WhatIf }) {
  const { changes } = useChanges();
  const answer = useView("whatif", changes.length ? { change: changes.map(textOf) } : null);
  const result = answer.data ?? unchanged;
  const sliders = [...unchanged.rows.map((row) => parseChange(row.name)).reverse(), ...changes];
  const varied = sliders.findLast(({ factor }) => factor !== undefined);
  return (
    <div class="whatif stack">
      {answer.error ? (
        <p class="whatif-headline" role="alert">
          There is no prediction: <Prose text={answer.error} />
        </p>
      ) : (
        <div class="loaded stack" aria-busy={answer.stale}>
          <h1 class="whatif-headline" aria-live="polite">
            {result.headline}
          </h1>
          <Outcome result={result} />
        </div>
      )}
      <div class="columns">
        <Controls possible={unchanged.rows} answered={result.rows} />
        {varied && !answer.error && (
          <Curve
            {...{ varied, changes }}
            predicted={answer.stale ? undefined : result.predicted_ns}
          />
        )}
      </div>
      <Card title="Assumptions">
        <ul class="whatif-assumptions">
          {result.assumptions.map((text) => (
            <li key={text}>
              <Prose text={text} />
            </li>
          ))}
        </ul>
      </Card>
      <CriticalPath />
    </div>
  );
}

export function WhatIfTab() {
  return <Loaded from={useView("whatif")}>{(result) => <Replay unchanged={result} />}</Loaded>;
}
