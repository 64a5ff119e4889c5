// Three significant digits with a fitting unit, and the exact value for tooltips.

export const MISSING = "–";

type Maybe = number | null | undefined;

const grouped = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 17 });
const precise = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });

function threeDigits(value: number): string {
  const rounded = Number(value.toPrecision(3));
  if (value === 0) return "0";
  return Math.abs(rounded) >= 1000 ? grouped.format(Math.round(value)) : rounded.toPrecision(3);
}

function scaled(value: number, base: number, units: readonly string[]): string {
  let step = 0;
  let rest = value;
  while (Math.abs(rest) >= 999.5 && step < units.length - 1) {
    rest /= base;
    step++;
  }
  const digits = step === 0 && Number.isInteger(rest) ? String(rest) : threeDigits(rest);
  return value === 0 ? "0" : `${digits} ${units[step]}`.trim();
}

const orMissing = (format: (value: number) => string) => (value: Maybe) =>
  value === null || value === undefined || !Number.isFinite(value) ? MISSING : format(value);

export const formatTime = orMissing((ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]));
export const formatBytes = orMissing((n) => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]));
export const formatLarge = orMissing((n) => scaled(n, 1000, ["", "k", "M", "G", "T", "P"]));
export const formatCount = orMissing((n) => grouped.format(Math.round(n)));
export const formatNumber = orMissing((n) =>
  Number.isInteger(n) ? grouped.format(n) : threeDigits(n),
);

/** A fraction as a percentage, never rounded to 0% or up to 100%. As Python's `format_share`. */
export const formatPercent = orMissing((fraction) => {
  const percent = 100 * fraction;
  if (percent !== 0 && Math.abs(percent) < 0.1) return percent > 0 ? "<0.1%" : ">-0.1%";
  const isNearlyAll = percent >= 99.5 && percent < 100;
  const digits = isNearlyAll || (percent !== 0 && Math.abs(percent) < 9.95) ? 1 : 0;
  // The factor makes a half round up, on which Python and JavaScript would otherwise differ.
  return `${((isNearlyAll ? Math.min(percent, 99.9) : percent) * (1 + 1e-12)).toFixed(digits)}%`;
});

export const plural = (count: number, one: string, many = `${one}s`) =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

const exactly = (unit: string) => orMissing((value) => `${grouped.format(value)}${unit}`);

/** Each kind of number: its short form, its exact form, and the unit of its plain value. */
export const QUANTITIES = {
  time: { short: formatTime, exact: exactly(" ns"), unit: "ns" },
  bytes: { short: formatBytes, exact: exactly(" bytes"), unit: "bytes" },
  count: { short: formatCount, exact: exactly(""), unit: "" },
  large: { short: formatLarge, exact: exactly(""), unit: "" },
  number: { short: formatNumber, exact: orMissing((value) => precise.format(value)), unit: "" },
  share: {
    short: formatPercent,
    exact: orMissing((value) => `${precise.format(value * 100)}%`),
    unit: "of 1",
  },
} as const;

export type Quantity = keyof typeof QUANTITIES;

/** Round values from 0 up to the first that reaches the maximum, for an axis. */
export function ticks(maximum: number, count = 4): number[] {
  if (!(maximum > 0)) return [0, 1];
  const power = 10 ** Math.floor(Math.log10(maximum / count));
  const step = power * ([1, 2, 2.5, 5].find((n) => n * power * count >= maximum) ?? 10);
  return Array.from({ length: Math.ceil(maximum / step) + 1 }, (_, index) => index * step);
}
