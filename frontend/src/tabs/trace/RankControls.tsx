import { useState } from "preact/hooks";
import type { ProfileInfo } from "../../api/types";
import { Icon } from "../../components/Icon";
import { Popover } from "../../components/Popover";
import { SearchBox } from "../../components/SearchBox";
import { formatCount, plural } from "../../format/numbers";
import { matcher } from "../../format/search";
import { navigate } from "../../state/url";
import { alignmentSummary } from "./clockWords";
import { ALL, chosenProfiles, type Ranks, workersBeside } from "./ranks";

const SEARCHED_FROM = 12;

export function showProfiles(profile: ProfileInfo, ids: readonly string[]): void {
  const isAll = ids.length > 0 && workersBeside(profile).every(({ id }) => ids.includes(id));
  navigate({ "trace.ranks": isAll ? ALL : ids.join() });
}

interface Props {
  profile: ProfileInfo;
  /** How many ranks the open profile holds. */
  inFile: number;
}

function Choices({ profile, inFile }: Props) {
  const [search, setSearch] = useState("");
  const [workers, chosen] = [workersBeside(profile), chosenProfiles(profile)];
  const isMerged = (info: ProfileInfo) => info.id === profile.id && inFile > 1;
  const labelOf = (info: ProfileInfo) => {
    if (isMerged(info)) return `The ${inFile} ranks in this file`;
    return info.rank === null ? info.worker : `Rank ${info.rank}`;
  };
  const found = workers.filter((info) => matcher(search)(`${labelOf(info)} ${info.worker}`));
  const toggle = (id: string) => {
    const now = new Set([profile.id, ...chosen]);
    if (!chosen.includes(id)) now.add(id);
    else if (id === profile.id) now.clear();
    else now.delete(id);
    showProfiles(profile, now.size > 1 || inFile > 1 ? [...now] : []);
  };
  const addFound = () =>
    showProfiles(profile, [...new Set([profile.id, ...chosen, ...found.map(({ id }) => id)])]);
  return (
    <div class="trace-ranks stack">
      {workers.length >= SEARCHED_FROM && (
        <div class="row">
          <SearchBox label="Search ranks" value={search} onChange={setSearch} />
        </div>
      )}
      <div class="row">
        <button type="button" class="button" onClick={addFound}>
          {search ? `Add these ${formatCount(found.length)}` : "All"}
        </button>
        <button type="button" class="button" onClick={() => showProfiles(profile, [])}>
          Only the open profile
        </button>
      </div>
      <div class="trace-rank-list">
        {found.map((info) => {
          const isFixed = info.id === profile.id && !isMerged(info);
          return (
            <label key={info.id} class="menu-item">
              <input
                type="checkbox"
                aria-label={labelOf(info)}
                checked={isFixed || chosen.includes(info.id)}
                disabled={isFixed}
                onChange={() => toggle(info.id)}
              />
              <span class="picker-label">{labelOf(info)}</span>
              <span class={info.error ? "picker-note failed" : "picker-note"}>
                {info.error ? "unreadable" : info.rank !== null && info.worker}
              </span>
            </label>
          );
        })}
      </div>
    </div>
  );
}

export function RankPicker({ shown, ...props }: Props & { shown: number }) {
  if (workersBeside(props.profile).length < 2 && props.inFile < 2) return null;
  const button = (
    <>
      <span class="muted">Ranks</span>
      <strong>{shown ? formatCount(shown) : "Choose"}</strong>
      <Icon name="down" />
    </>
  );
  return (
    <Popover label="Ranks to show" class="button picker short" align="left" button={button}>
      {() => <Choices {...props} />}
    </Popover>
  );
}

function statusOf({ ids, together, joins, leftOut, loading, error, isPending }: Ranks): string {
  if (error) return `The ranks cannot be shown together. ${error}`;
  const base = together?.ranks[together.reference];
  if (!base || (isPending && loading)) return `Aligning the ranks. ${loading?.stage ?? ""}`;
  const shown = together.ranks.filter(({ profile }) => ids.includes(profile));
  const lacking = ids.filter((id) => !shown.some(({ profile }) => profile === id)).length;
  return [
    alignmentSummary(shown, base),
    joins?.collectives.length &&
      "In a rank's heading, the pale part of a collective is before the last rank came.",
    leftOut && `Zoom in for ${plural(leftOut, "more collective")} with less lateness.`,
    lacking && `Left out, with no timeline to read: ${plural(lacking, "worker")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function RankStatus({ ranks }: { ranks: Ranks }) {
  if (!ranks.ids.length) return null;
  return (
    <p class="trace-alignment muted" role="note" aria-label="Alignment">
      {statusOf(ranks)}
    </p>
  );
}
