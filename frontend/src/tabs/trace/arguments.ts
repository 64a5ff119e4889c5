import { formatBytes, formatNumber } from "../../format/numbers";

const DECIMAL = String.raw`-?\d+\.\d+(?:e[+-]?\d+)?`;
const ONE_DECIMAL = new RegExp(`^${DECIMAL}$`);
const DECIMAL_IN_LIST = new RegExp(`(?<![\\w.])${DECIMAL}(?![\\w.])`, "g");

function rounded(text: string, digits: number, format: (value: number) => string): string {
  const significant = text.replace(/e.*|\D/g, "").replace(/^0+/, "");
  return significant.length > digits ? format(Number(text)) : text;
}

/** Whole numbers stay, since most are ids. A list holds a call's inputs, which keep more digits. */
export function roundArgument(name: string, value: string): string {
  if (/(^|[ _])bytes$/i.test(name) && /^\d{4,}$/.test(value)) return formatBytes(Number(value));
  if (ONE_DECIMAL.test(value)) return rounded(value, 3, formatNumber);
  if (!/^[[{]/.test(value)) return value;
  const sixDigits = (n: number) => String(Number(n.toPrecision(6)));
  return value.replace(DECIMAL_IN_LIST, (number) => rounded(number, 6, sixDigits));
}
