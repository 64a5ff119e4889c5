import { transport } from "../../api/transport";
import type { Finding, Prediction } from "../../api/types";
import { useView } from "../../api/useView";
import { Card } from "../../components/Card";
import { Prose } from "../../components/Prose";
import { Failed } from "../../components/States";
import { ResultLink, TabLink } from "../../components/TabLink";
import { Explained, tip } from "../../components/Tooltip";
import { whatIf } from "../../components/WhatIfLink";
import { type Color, cssColor } from "../../format/categories";
import { formatPercent, formatTime, QUANTITIES } from "../../format/numbers";
import { offersTab } from "../../state/offer";
import { isSameRecording, profiles } from "../../state/profiles";
import type { SectionProps } from "./section";
import "./diagnosis.css";

/** The part of the step breakdown that a rule is about. */
const COLORS: Partial<Record<Finding["rule"], Color>> = {
  "input-bound": "dataloader",
  "launch-bound": "host",
  "exposed-communication": "communication",
  straggler: "communication",
  imbalance: "communication",
  "python-function": "other",
  "outside-operators": "other",
  "device-idle": "host",
  "runtime-calls": "runtime",
  "blocking-sync": "runtime",
  "pageable-copies": "memcpy",
  "exposed-copies": "memcpy",
  "no-tensor-cores": "kernel",
  "low-occupancy": "kernel",
  "unfused-kernels": "kernel",
  "layout-transposes": "kernel",
  "dominant-function": "forward",
};

const SAVING_HELP =
  "The most that a fix could save; a real one saves less. Savings overlap, so they do not add up.";

const EXPECTED_HELP = "What a replay with this fix alone saves.";

interface ItemProps {
  finding: Finding;
  /** What a finding is judged over where there are no steps. */
  span: string;
}

function Saving({ finding, span }: ItemProps) {
  const { rule, basis, saving_ns: most, expected_saving_ns: expected, prediction } = finding;
  const saving_ns = expected ?? most;
  if (saving_ns === null) return <div class="finding-saving muted">No saving can be stated</div>;
  const saving_share = prediction ? saving_ns / prediction.measured_ns : finding.saving_share;
  const atMost = most === null ? "" : ` No fix saves more than ${formatTime(most)}.`;
  const help = prediction ? EXPECTED_HELP + atMost : SAVING_HELP;
  const explained = <Explained title={QUANTITIES.time.exact(saving_ns)} help={help} />;
  const whole = basis === "step" ? "a step" : span;
  const per = basis === "step" ? "per step" : `in ${span}`;
  return (
    <div class="finding-saving" tabIndex={0} {...tip(explained)}>
      <p>
        <span class="muted">{prediction ? "saves" : "up to"}</span>{" "}
        <strong>{formatTime(saving_ns)}</strong>
      </p>
      {saving_share !== null && (
        <span class="finding-meter">
          <span
            style={{
              width: `${100 * saving_share}%`,
              background: cssColor(COLORS[rule] ?? "accent"),
            }}
          />
        </span>
      )}
      <p class="muted">
        {saving_share === null ? per : `${formatPercent(saving_share)} of ${whole}`}
      </p>
    </div>
  );
}

function Expected({ label, prediction }: { label: string; prediction: Prediction }) {
  return (
    <p class="finding-expected">
      <strong>{label}:</strong> {prediction.message}{" "}
      <span class="muted">
        Assumed: <Prose text={prediction.assumed} />
      </span>{" "}
      <TabLink {...whatIf(prediction.changes)}>Open in What-if</TabLink>
    </p>
  );
}

function Item({ finding, span }: ItemProps) {
  const { rule, message, evidence, change, link, trace_link } = finding;
  return (
    <li class="finding" data-rule={rule}>
      <Saving finding={finding} span={span} />
      <div>
        <h3>
          <Prose text={message} />
        </h3>
        <p class="muted">
          <Prose text={evidence.join(" ")} /> <ResultLink link={link} />
          {trace_link && offersTab("trace") && (
            <>
              {" · "}
              <ResultLink link={trace_link} />
            </>
          )}
        </p>
      </div>
      <div class="finding-change">
        <p>
          <strong>Try:</strong> <Prose text={change} />
        </p>
        {finding.prediction && <Expected label="Expect" prediction={finding.prediction} />}
      </div>
    </li>
  );
}

export function Findings({ profile }: SectionProps) {
  const own = useView("profile_findings");
  // Replays take a while, and the straggler needs every rank, so these findings come first.
  const hasPeers = profiles.value.some(
    (info) => info.id !== profile.id && isSameRecording(info, profile),
  );
  const hasRanks = Boolean(own.data?.ranks && (hasPeers || own.data.ranks.ranks.length > 1));
  const canReplay = !transport.frozen && own.data?.rows.some((row) => row.fix.length > 0);
  const needsRun = hasRanks || canReplay;
  const run = useView("findings", needsRun ? {} : null);

  if (own.error) return <Failed error={own.error} retry={own.retry} />;
  const compared = run.stale ? undefined : run.data;
  const findings = compared ?? own.data;
  if (findings?.absent) return null;
  const isComparing = needsRun && !compared && !run.error;
  const progress = run.loading?.stage ? ` ${run.loading.stage}.` : "";
  return (
    <Card title="Findings" note={findings?.rows.length ? findings.headline : undefined}>
      {!findings && <p class="muted">Looking for what slows this job…</p>}
      {findings?.rows.length === 0 && !isComparing && <p>{findings.headline}</p>}
      <ol class="findings">
        {findings?.rows.map((finding) => (
          <Item key={finding.message} finding={finding} span={findings.span} />
        ))}
      </ol>
      {findings?.together && (
        <div class="finding-together">
          <Expected
            label={`Together (${findings.together.rules.join(", ")})`}
            prediction={findings.together}
          />
        </div>
      )}
      {!!findings?.assumptions.length && (
        <p class="finding-together muted">
          About the predictions: {findings.assumptions.join(" ")}
        </p>
      )}
      {isComparing && (
        <p class="muted" role="status">
          {hasRanks ? "Looking for a straggler, and replaying" : "Replaying"} to see what each fix
          would gain…{progress}
        </p>
      )}
      {run.error && (
        <p class="muted">There are no predictions, and no word on other ranks: {run.error}</p>
      )}
    </Card>
  );
}
