import { useState } from "preact/hooks";
import type { ProfileInfo } from "../api/types";
import { Icon } from "../components/Icon";
import { Popover } from "../components/Popover";
import { Prose } from "../components/Prose";
import { Message } from "../components/States";
import { plural } from "../format/numbers";
import { listError, profileList, profiles } from "../state/profiles";
import { openProfile } from "../state/switching";
import { shownWarnings } from "../state/warnings";

const WARNINGS_AT_FIRST = 2;

export function Warnings() {
  const [showsAll, setShowsAll] = useState(false);
  const messages = [
    ...(listError.value ? [listError.value] : []),
    ...shownWarnings.value.map((notice) => notice.message),
  ];
  if (!messages.length) return null;
  const rest = messages.length - WARNINGS_AT_FIRST;
  return (
    <section class="warnings" aria-label="Warnings">
      <Icon name="warning" />
      <ul class="grow">
        {messages.slice(0, showsAll ? undefined : WARNINGS_AT_FIRST).map((message) => (
          <li key={message}>
            <Prose text={message} />
          </li>
        ))}
      </ul>
      {rest > 0 && (
        <button type="button" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show ${rest} more`}
        </button>
      )}
    </section>
  );
}

/** The error, prefixed with the file's name unless it names the file already. */
function cause({ error, files }: ProfileInfo): string {
  const isNamed = files.some((file) => error?.includes(file.split("/").pop() ?? file));
  return isNamed ? `${error}` : `${files.join(", ")}: ${error}`;
}

export function Unreadable({ profile }: { profile: ProfileInfo }) {
  return (
    <Message tone="error" title="This file cannot be read">
      <p class="cause">
        <Prose text={cause(profile)} />
      </p>
      <p class="muted">It is read again when it changes. Other profiles are not affected.</p>
    </Message>
  );
}

/** What is wrong anywhere in the logdir, whichever run is open. */
export function Problems() {
  const failed = profiles.value.filter((info) => info.error);
  const notices = profileList.value?.warnings ?? [];
  if (!failed.length && !notices.length) return null;
  const label = [
    failed.length && plural(failed.length, "unreadable file"),
    notices.length && plural(notices.length, "notice"),
  ]
    .filter(Boolean)
    .join(", ");
  const button = (
    <>
      <Icon name="warning" /> {label}
    </>
  );
  return (
    <Popover label={label} class={`button quiet ${failed.length ? "bad" : ""}`} button={button}>
      {(close) => (
        <ul class="problems">
          {failed.map((info) => (
            <li key={info.id}>
              <button
                type="button"
                class="menu-item"
                onClick={() => {
                  close();
                  openProfile(info.id);
                }}
              >
                <strong>{info.run}</strong>
                <span class="muted">{cause(info)}</span>
              </button>
            </li>
          ))}
          {notices.map(({ message }) => (
            <li key={message}>
              <p>{message}</p>
            </li>
          ))}
        </ul>
      )}
    </Popover>
  );
}
