import type { ProfileInfo } from "../../api/types";
import { Picker, type PickerOption } from "../../components/Picker";
import { plural } from "../../format/numbers";
import { profilesOf } from "../../state/marks";
import { profiles } from "../../state/profiles";
import { likeBaseline, offersPair, type Pair, showPair, wholeRun } from "./sides";

const natural = new Intl.Collator("en", { numeric: true });

/** A run with one profile is offered once: as the run or as the profile, whichever is chosen. */
function optionsOfRun(run: string, members: ProfileInfo[], value?: string): PickerOption[] {
  const failed = members.every((info) => info.error);
  const [first] = members;
  if (first && members.length === 1) {
    const note = failed ? "unreadable" : first.source;
    return [{ value: value === first.id ? value : wholeRun(run), label: run, note, failed }];
  }
  const spans = new Set(members.map((info) => info.span)).size;
  return [
    { value: wholeRun(run), label: run, note: `all ${plural(members.length, "profile")}`, failed },
    ...members.map((info) => ({
      value: info.id,
      label: run,
      suffix: ` · ${info.worker}${spans > 1 ? ` · span ${info.span}` : ""}`,
      note: info.error ? "unreadable" : info.source,
      failed: !!info.error,
    })),
  ];
}

function sideOptions(value?: string): PickerOption[] {
  const runs = new Map<string, ProfileInfo[]>();
  const jobs = new Map<string, number>();
  for (const info of profiles.value) {
    if (!runs.get(info.run)?.push(info)) runs.set(info.run, [info]);
    if (info.job) jobs.set(info.job, (jobs.get(info.job) ?? 0) + 1);
  }
  return [
    ...[...jobs].map(([job, count]) => ({
      value: wholeRun(job),
      label: job,
      note: `all ${plural(count, "profile")}`,
    })),
    ...[...runs]
      .sort(([a], [b]) => natural.compare(a, b))
      .flatMap(([run, members]) => optionsOfRun(run, members, value)),
  ];
}

export function SidePickers({ baseline, candidate }: Pair) {
  const [only, ...others] = profilesOf(candidate);
  const against = (value: string) => {
    const matched = only && !others.length && likeBaseline(only, value);
    return { baseline: value, candidate: matched && matched !== only.id ? matched : candidate };
  };
  return (
    <>
      <Picker
        label="Baseline"
        options={sideOptions(baseline).filter(
          ({ value }) => value === baseline || offersPair({ baseline: value, candidate }),
        )}
        value={baseline}
        onChange={(value) => showPair(against(value))}
      />
      <Picker
        label="Candidate"
        options={sideOptions(candidate).filter(
          ({ value }) => value === candidate || offersPair({ baseline, candidate: value }),
        )}
        value={candidate}
        onChange={(value) => showPair({ baseline, candidate: value })}
      />
      {baseline && offersPair({ baseline: candidate, candidate: baseline }) && (
        <button
          type="button"
          class="button quiet"
          onClick={() => showPair({ baseline: candidate, candidate: baseline })}
        >
          Swap
        </button>
      )}
    </>
  );
}
