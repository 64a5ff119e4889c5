import { sharedEnd } from "./sharedEnd";
import "./pickers.css";

interface Props {
  name: string;
  among: readonly string[];
  suffix?: string;
}

/** A name that keeps the part which tells it from the others, where it must be cut. */
export function DistinctName({ name, among, suffix = "" }: Props) {
  const shared = sharedEnd(name, among);
  const end = shared + suffix;
  return (
    <span class="distinct-name">
      <span class="ellipsis distinct-part">
        <bdi>{name.slice(0, name.length - shared.length)}</bdi>
      </span>
      {end && (
        <span class={`ellipsis distinct-end ${suffix && "suffix"}`}>
          <bdi>{end}</bdi>
        </span>
      )}
    </span>
  );
}
