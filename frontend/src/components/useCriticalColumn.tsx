import { offersView } from "../state/offer";
import { useUrlState } from "../state/url";

/** A large profile's table gets its time on the critical path only when the reader asks. */
export function useCriticalColumn(tab: "operator" | "kernel", isLeftOut: boolean) {
  const [asked, setAsked] = useUrlState(`${tab}.critical`);
  if (!isLeftOut || !offersView(`${tab}s`, { critical_path: true })) return {};
  const control = (
    <label class="row">
      <input type="checkbox" checked={!!asked} onChange={() => setAsked(asked ? null : "1")} />
      Critical path
    </label>
  );
  return { control, critical_path: asked ? true : undefined };
}
