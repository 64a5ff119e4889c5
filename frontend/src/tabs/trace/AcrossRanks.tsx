import type { TraceCall, TraceCollective } from "../../api/types";
import { formatTime } from "../../format/numbers";
import { type Joins, lateness } from "../../timeline/joins";

interface Props {
  collective: TraceCollective;
  joins: Joins;
  /** Its rank may not be shown yet. */
  onCall: (call: TraceCall, collective: TraceCollective) => void;
}

/** One collective's calls, the last to come first. */
export function AcrossRanks({ collective, joins, onCall }: Props) {
  const { name, parallelism, is_inferred, first_ns, last, calls } = collective;
  const listed = [last, ...calls.filter(({ rank }) => rank !== last.rank).reverse()];
  const purpose =
    parallelism && ` of ${parallelism} parallelism${is_inferred ? " (inferred)" : ""}`;
  return (
    <section aria-label="Across ranks">
      <h3>Across ranks</h3>
      <p>
        {name}
        {purpose}. {lateness(collective, joins)}
      </p>
      <dl class="trace-pairs">
        {listed.map((call) => (
          <div key={call.rank}>
            <dt>
              <button type="button" class="text-button" onClick={() => onCall(call, collective)}>
                {joins.labels[call.rank]}
              </button>
            </dt>
            <dd class="row">
              {call.start_ns > first_ns ? `+${formatTime(call.start_ns - first_ns)}` : "first"}
              <span class="trace-time muted">{formatTime(call.duration_ns)}</span>
            </dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
