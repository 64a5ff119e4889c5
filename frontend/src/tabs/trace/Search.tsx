import { useRef, useState } from "preact/hooks";
import { fetchView } from "../../api/client";
import type { TraceMatches, TraceSpan } from "../../api/types";
import { announce } from "../../components/Copy";
import { Icon } from "../../components/Icon";
import { SearchBox } from "../../components/SearchBox";
import { formatCount, plural } from "../../format/numbers";
import type { Viewport } from "../../timeline/viewport";
import { chosenEvent } from "./address";

interface Props {
  profile: string;
  viewport: Viewport;
  text: string;
  matches?: TraceMatches;
  onText: (text: string) => void;
  onFound: (span: TraceSpan) => void;
}

export function Search({ profile, viewport, text, matches, onText, onFound }: Props) {
  const [last, setLast] = useState<{ text: string; answer: TraceMatches }>();
  const lastSearch = useRef(Promise.resolve());

  // Each press waits for the one before, since it goes on from what that one finds.
  const advance = (direction: "next" | "previous", words = text) => {
    const find = async () => {
      const start_ns = Math.floor(viewport.target[direction === "next" ? "from" : "to"]);
      const query = { profile, text: words, direction, start_ns, event: chosenEvent() };
      const answer = await fetchView("trace_search", query);
      setLast({ text: words, answer });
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

  const isCurrent = last?.text === text && last.answer.found?.event === chosenEvent();
  const position = isCurrent && last.answer.position;
  return (
    <div class="trace-search row" role="search" onKeyDown={onKeyDown}>
      <SearchBox label="Search events" value={text} onChange={onText} />
      {(["previous", "next"] as const).map((direction) => (
        <button
          key={direction}
          type="button"
          class="button quiet"
          aria-label={direction === "next" ? "Next match" : "Previous match"}
          disabled={!matches?.count}
          onClick={() => advance(direction)}
        >
          <Icon name={direction === "next" ? "sortDown" : "sortUp"} />
        </button>
      ))}
      <span class="muted" role="status">
        {matches && position && `${formatCount(position)} of `}
        {matches && plural(matches.count, "match", "matches")}
      </span>
    </div>
  );
}
