import { useEffect, useId, useState } from "preact/hooks";
import { formatCount } from "../format/numbers";
import { matcher } from "../format/search";
import { DistinctName } from "./DistinctName";
import { Icon } from "./Icon";
import { Popover } from "./Popover";
import "./controls.css";
import "./pickers.css";

export interface PickerOption {
  value: string;
  label: string;
  /** Follows the label, and is the first to be cut where room is short. */
  suffix?: string;
  note?: string;
  failed?: boolean;
}

interface Props {
  label: string;
  options: readonly PickerOption[];
  value: string | undefined;
  onChange: (value: string) => void;
  align?: "left" | "right";
}

const textOf = ({ label, suffix = "" }: PickerOption) => label + suffix;

const MAX_SHOWN = 300;
/** A choice this short is never cut. */
const SHORT_LENGTH = 10;

function Choices({ label, options, value, onChange }: Props) {
  const id = useId();
  const [search, setSearch] = useState("");
  const current = options.findIndex((option) => option.value === value);
  const [active, setActive] = useState(Math.max(0, current));
  const isFound = matcher(search);
  const found = options.filter((option) => isFound(`${textOf(option)} ${option.note ?? ""}`));
  const shown = found.slice(0, Math.max(MAX_SHOWN, active + 10));

  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [id, active]);

  const onKeyDown = (event: KeyboardEvent) => {
    const choice = found[active];
    if (event.key === "ArrowDown") setActive(Math.min(found.length - 1, active + 1));
    else if (event.key === "ArrowUp") setActive(Math.max(0, active - 1));
    else if (event.key === "Enter" && choice) onChange(choice.value);
    else return;
    event.preventDefault();
  };

  return (
    <>
      <label class="search-box picker-search">
        <Icon name="search" />
        <input
          role="combobox"
          aria-label={`Search ${label.toLowerCase()}s`}
          aria-expanded
          aria-controls={id}
          aria-activedescendant={`${id}-${active}`}
          placeholder="Search"
          spellcheck={false}
          value={search}
          onKeyDown={onKeyDown}
          onInput={(event) => {
            setSearch(event.currentTarget.value);
            setActive(0);
          }}
        />
      </label>
      <div class="picker-options" role="listbox" id={id} aria-label={label} tabIndex={-1}>
        {shown.map((option, index) => (
          <button
            key={option.value}
            id={`${id}-${index}`}
            type="button"
            role="option"
            tabIndex={-1}
            class={index === active ? "menu-item active" : "menu-item"}
            aria-selected={option.value === value}
            onClick={() => onChange(option.value)}
          >
            <Icon name="check" />
            <span class="picker-label">{textOf(option)}</span>
            <span class={option.failed ? "picker-note failed" : "picker-note"}>{option.note}</span>
          </button>
        ))}
      </div>
      {!found.length && <p class="picker-rest">Nothing matches.</p>}
      {found.length > shown.length && (
        <p class="picker-rest">{formatCount(found.length - shown.length)} more: type to narrow.</p>
      )}
    </>
  );
}

/** A choice among many, with search. */
export function Picker(props: Props) {
  const { label, options, value, onChange, align = "left" } = props;
  const option = options.find((each) => each.value === value) ?? { value: "", label: "Choose" };
  const chosen = textOf(option);
  const button = (
    <>
      <span class="muted">{label}</span>
      <strong class="ellipsis">
        <DistinctName
          name={option.label}
          suffix={option.suffix}
          among={options.map(({ label }) => label)}
        />
      </strong>
      <Icon name="down" />
    </>
  );
  const style = `button picker ${chosen.length > SHORT_LENGTH ? "" : "short"}`;
  return (
    <Popover label={`${label}: ${chosen}`} class={style} align={align} button={button}>
      {(close) => (
        <Choices
          {...props}
          onChange={(choice) => {
            close();
            onChange(choice);
          }}
        />
      )}
    </Popover>
  );
}
