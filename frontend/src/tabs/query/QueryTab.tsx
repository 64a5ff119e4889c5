import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { fetchView } from "../../api/client";
import type { ProfileInfo, SqlExample } from "../../api/types";
import { useResource } from "../../api/useView";
import { Icon } from "../../components/Icon";
import { Popover } from "../../components/Popover";
import { Segmented } from "../../components/Segmented";
import { Loaded, Message } from "../../components/States";
import { formatCount } from "../../format/numbers";
import { profiles } from "../../state/profiles";
import { navigate, useUrlChoice, useUrlState } from "../../state/url";
import type { TabProps } from "../tab";
import { QueryResult } from "./QueryResult";
import { Schema } from "./Schema";
import "./query.css";

const SCOPES = ["profile", "run", "logdir"] as const;
const [FEWEST_LINES, MOST_LINES] = [4, 12];
/** These are about the columns of one query. */
const TABLE_STATE = Object.fromEntries(
  ["sort", "order", "search", "columns"].map((key) => [`query.${key}`, null]),
);

function scopeOptions(open: ProfileInfo) {
  const all = profiles.value;
  const inRun = all.filter((info) => (info.job ?? info.run) === (open.job ?? open.run));
  const labels = {
    profile: "This profile",
    run: `This run (${formatCount(inRun.length)})`,
    logdir: `All profiles (${formatCount(all.length)})`,
  };
  return SCOPES.slice(0, all.length > 1 ? undefined : 1).map((value) => ({
    value,
    label: labels[value],
  }));
}

interface ExampleProps {
  examples: readonly SqlExample[];
  itemClass: string;
  onChoose: (query: string) => void;
}

const Examples = ({ examples, itemClass, onChoose }: ExampleProps) => (
  <>
    {examples.map(({ title, query }) => (
      <button key={title} type="button" class={itemClass} onClick={() => onChoose(query)}>
        {title}
      </button>
    ))}
  </>
);

export function QueryTab({ profile }: TabProps) {
  const [query] = useUrlState("query.sql");
  const [scope, setScope] = useUrlChoice("query.scope", SCOPES);
  const [draft, setDraft] = useState(query);
  const [attempt, setAttempt] = useState(0);
  const editor = useRef<HTMLTextAreaElement>(null);
  const schema = useResource("sql_schema", (options) => fetchView("sql_schema", {}, options));
  const examples = schema.data?.examples ?? [];
  useLayoutEffect(() => setDraft(query), [query]);

  const run = (text: string) => {
    setDraft(text);
    if (text === query) setAttempt(attempt + 1);
    else navigate({ "query.sql": text, ...TABLE_STATE });
  };
  const insert = (name: string) => {
    const box = editor.current;
    if (!box) return;
    box.setRangeText(name, box.selectionStart, box.selectionEnd, "end");
    box.focus();
    setDraft(box.value);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    run(draft);
  };
  const menuButton = (
    <>
      Examples <Icon name="down" />
    </>
  );

  return (
    <div class="query-layout grow">
      <div class="stack query-main">
        <div class="query-editor">
          <textarea
            ref={editor}
            aria-label="SQL query"
            placeholder="SELECT name, sum(duration_ns) AS total_ns FROM events GROUP BY name"
            spellcheck={false}
            autocapitalize="off"
            rows={Math.min(MOST_LINES, Math.max(FEWEST_LINES, draft.split("\n").length))}
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={onKeyDown}
          />
          <div class="row query-controls">
            <button type="button" class="button query-run" onClick={() => run(draft)}>
              Run
            </button>
            <span class="muted">
              {query && draft !== query ? "Edited: Ctrl+Enter runs it" : "Ctrl+Enter"}
            </span>
            <span class="grow" />
            <Segmented
              label="Over"
              showLabel
              options={scopeOptions(profile)}
              value={scope}
              onChange={setScope}
            />
            <Popover label="Examples" button={menuButton}>
              {(close) => (
                <Examples
                  examples={examples}
                  itemClass="menu-item"
                  onChoose={(text) => {
                    close();
                    run(text);
                  }}
                />
              )}
            </Popover>
          </div>
        </div>
        <div class="panel">
          {query.trim() ? (
            <QueryResult key={attempt} query={query} scope={scope} />
          ) : (
            <Message title="Ask in SQL, or start from an example">
              <div class="query-examples">
                <Examples examples={examples} itemClass="text-button" onChoose={run} />
              </div>
            </Message>
          )}
        </div>
      </div>
      <aside class="query-schema" aria-label="Tables">
        <Loaded from={schema}>{({ tables }) => <Schema tables={tables} onPick={insert} />}</Loaded>
      </aside>
    </div>
  );
}
