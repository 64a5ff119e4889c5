import { useRef, useState } from "preact/hooks";
import { fetchView } from "../../api/client";
import { announce } from "../../components/Copy";
import { Icon } from "../../components/Icon";
import { SearchBox } from "../../components/SearchBox";
import { formatCount, plural } from "../../format/numbers";
import type { Source } from "../../timeline/sources";
import type { Viewport } from "../../timeline/viewport";
import { chosenEvent, chosenSource } from "./address";
import { type Direction, type Found, findMatch } from "./matches";

interface Props {
  /** The open profile. */
  profile: string;
  sources: readonly Source[];
  viewport: Viewport;
  text: string;
  count?: number;
  onText: (text: string) => void;
  onFound: (found: Found) => void;
}

export function Search({ profile, sources, viewport, text, count, onText, onFound }: Props) {
  const [last, setLast] = useState<{ text: string; found?: Found; position: number }>();
  const lastSearch = useRef(Promise.resolve());
  const chosenProfile = () => sources.find(({ key }) => key === chosenSource(profile))?.profile;

  async function selected(): Promise<Found | undefined> {
    const [profile, event] = [chosenProfile(), chosenEvent()];
    if (!profile || event === undefined) return undefined;
    const { span } = await fetchView("trace_event", { profile, event });
    return span ? { profile, span } : undefined;
  }

  // Each press waits for the one before, since it goes on from what that one finds.
  const advance = (direction: Direction, words = text) => {
    const find = async () => {
      const edge = viewport.target[direction === "next" ? "from" : "to"];
      const answer = await findMatch(sources, words, direction, (await selected()) ?? edge);
      setLast({ text: words, ...answer });
      if (answer.found) onFound(answer.found);
    };
    lastSearch.current = lastSearch.current
      .then(find)
      .catch((error: Error) => announce(error.message));
  };
  const onKeyDown = ({ key, shiftKey, target }: KeyboardEvent) => {
    if (!(target instanceof HTMLInputElement)) return;
    if (key === "Enter") advance(shiftKey ? "previous" : "next", target.value);
    if (key === "Escape") target.blur();
  };

  const isCurrent =
    last?.found?.profile === chosenProfile() && last?.found?.span.event === chosenEvent();
  const position = isCurrent && last?.text === text && last.found && last.position;
  return (
    <div class="trace-search row" role="search" onKeyDown={onKeyDown}>
      <SearchBox label="Search events" value={text} onChange={onText} />
      {(["previous", "next"] as const).map((direction) => (
        <button
          key={direction}
          type="button"
          class="button quiet"
          aria-label={direction === "next" ? "Next match" : "Previous match"}
          disabled={!count}
          onClick={() => advance(direction)}
        >
          <Icon name={direction === "next" ? "sortDown" : "sortUp"} />
        </button>
      ))}
      <span class="muted" role="status">
        {count !== undefined && position && `${formatCount(position)} of `}
        {count !== undefined && plural(count, "match", "matches")}
      </span>
    </div>
  );
}
