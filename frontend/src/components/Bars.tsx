import { type Color, cssColor } from "../format/categories";
import { shortenName, shortenNames } from "../format/names";
import { formatPercent, QUANTITIES, type Quantity } from "../format/numbers";
import { Name, WholeName } from "./Name";
import { type Destination, linkProps } from "./TabLink";
import { Explained, tip } from "./Tooltip";
import "./bars.css";

export interface Part {
  label: string;
  value: number;
  color: Color;
  help?: string;
}

export const sumOf = (parts: readonly { value: number }[]) =>
  parts.reduce((sum, part) => sum + part.value, 0);

export function Swatch({ color }: { color: Color }) {
  return <span class="swatch" style={{ background: cssColor(color) }} />;
}

export function Legend({ items }: { items: readonly Pick<Part, "label" | "color">[] }) {
  return (
    <ul class="legend">
      {items.map(({ label, color }) => (
        <li key={label}>
          <Swatch color={color} /> {label}
        </li>
      ))}
    </ul>
  );
}

interface PartsProps {
  parts: readonly Part[];
  kind?: Quantity;
}

/** Parts with their values and shares, as a tooltip lists them. */
export function PartList({ parts, kind = "time" }: PartsProps) {
  const whole = sumOf(parts);
  return (
    <ul class="part-list">
      {parts.map(({ label, value, color }) => (
        <li key={label}>
          <Swatch color={color} />
          <span>{label}</span>
          <span>{QUANTITIES[kind].short(value)}</span>
          <span class="muted">{formatPercent(value / whole)}</span>
        </li>
      ))}
    </ul>
  );
}

/** Parts end to end. `scale` is the value of the full width, by default their sum. */
export function StackedBar({ parts, kind = "time", scale }: PartsProps & { scale?: number }) {
  const label = parts.map((part) => `${part.label} ${QUANTITIES[kind].short(part.value)}`);
  const full = scale || sumOf(parts) || 1;
  return (
    <span class="stacked-bar" role="img" aria-label={label.join(", ")}>
      {parts
        .filter((part) => part.value > 0)
        .map(({ label, value, color }) => (
          <span
            key={label}
            style={{ width: `${(100 * value) / full}%`, background: cssColor(color) }}
          />
        ))}
    </span>
  );
}

export interface RankedItem {
  name: string;
  /** One part makes a plain bar; several are stacked. */
  parts: readonly Part[];
  /** From 0 to 1. */
  share?: number | null;
  help?: string;
  link?: Destination;
}

interface RankedProps {
  items: RankedItem[];
  kind?: Quantity;
  /** Puts each item's colour before its name, so that the list is also a legend. */
  swatches?: boolean;
}

/** Named bars on one scale, in the order given. */
export function RankedBars({ items, kind = "time", swatches }: RankedProps) {
  const { short, exact } = QUANTITIES[kind];
  const scale = Math.max(0, ...items.map((item) => sumOf(item.parts)));
  const names = shortenNames(items.map((item) => item.name));
  return (
    <ul class="ranked-bars">
      {items.map(({ name, parts, share, help, link }, index) => {
        const Row = link ? "a" : "div";
        const label = names.get(name) ?? shortenName(name);
        const explain = () => (
          <>
            <Explained title={exact(sumOf(parts))} help={help} />
            {!help && (
              <p>
                <WholeName name={name} />
              </p>
            )}
            {parts.length > 1 && <PartList parts={parts} kind={kind} />}
          </>
        );
        return (
          <li key={index}>
            <Row class="ranked-bar" tabIndex={0} {...(link && linkProps(link))} {...tip(explain)}>
              <span class="row ranked-name">
                {swatches && parts[0] && <Swatch color={parts[0].color} />}
                <Name short={label} />
              </span>
              <StackedBar parts={parts} kind={kind} scale={scale} />
              <span class="ranked-value">{short(sumOf(parts))}</span>
              {share != null && <span class="ranked-value muted">{formatPercent(share)}</span>}
            </Row>
          </li>
        );
      })}
    </ul>
  );
}
