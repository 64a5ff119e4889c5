import type { Absence } from "../api/types";
import { CodeBlock } from "./Copy";
import { Icon } from "./Icon";
import "./cards.css";

/** What is missing, beside data that is shown all the same. */
export function Note({ reason, how_to_record }: Pick<Absence, "reason"> & Partial<Absence>) {
  return (
    <div class="note" role="note">
      <Icon name="info" />
      <p>
        {reason} {how_to_record && <span class="muted">To record it:</span>}
      </p>
      {how_to_record && <CodeBlock code={how_to_record} />}
    </div>
  );
}
