import type { Operators } from "../../api/types";
import { useView } from "../../api/useView";
import { Picker } from "../../components/Picker";
import { formatTime } from "../../format/numbers";
import { PHASES, type Phase } from "../../format/phases";
import { offersView } from "../../state/offer";
import { useUrlState } from "../../state/url";

/** Parameters that `operators`, `kernels` and `efficiency` all take. */
export interface CallFilter {
  phase?: Phase;
  step?: string;
}

/** What each part of an opened operator's detail is given. */
export interface DetailProps {
  /** The opened operator. */
  name: string;
  outline: Operators;
  /** The chosen phase and step. */
  filter: CallFilter;
}

/**
 * The phase and step in the URL, as far as this profile has them, and their controls.
 * The filter is null until that is known.
 */
export function useCallFilter() {
  const [askedPhase, setPhase] = useUrlState("operator.phase");
  const [askedStep, setStep] = useUrlState("operator.step");
  const [phaseView, overview] = [useView("phases"), useView("overview")];
  const phases = phaseView.data?.rows ?? [];
  const steps = overview.data?.steps ?? [];
  const phase = phases.find(({ name }) => name === askedPhase)?.name;
  const step = steps.find(({ name }) => name === askedStep)?.name;
  const waits = (askedPhase && phaseView.stale) || (askedStep && overview.stale);
  const filter: CallFilter = phase || step ? { phase, step } : {};

  const all = { value: "", label: "All" };
  const phaseOptions = phases
    .filter(({ name }) => offersView("operators", { phase: name, step }))
    .map(({ name }) => ({ value: name, label: PHASES[name].label }));
  const stepOptions = steps
    .filter(({ name }) => offersView("operators", { phase, step: name }))
    .map(({ name, duration_ns }) => ({
      value: name,
      label: name,
      note: formatTime(duration_ns),
    }));
  const controls = (
    <>
      {phases.length > 0 && (
        <Picker
          label="Phase"
          options={[all, ...phaseOptions]}
          value={phase ?? ""}
          onChange={setPhase}
        />
      )}
      {steps.length > 0 && (
        <Picker
          label="Step"
          options={[all, ...stepOptions]}
          value={step ?? ""}
          onChange={setStep}
        />
      )}
    </>
  );
  return { filter: waits ? null : filter, controls };
}
