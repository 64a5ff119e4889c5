// Rates use powers of ten, as the specifications of devices and links do.
import { formatLarge, MISSING } from "./numbers";

function perSecond(value: number | null, unit: string): string {
  if (value === null) return MISSING;
  const [digits, prefix = ""] = formatLarge(value).split(/\s/);
  return `${digits} ${prefix}${unit}/s`;
}

export const formatRate = (tflops: number | null) => perSecond(tflops && tflops * 1e12, "FLOP");
export const formatBandwidth = (bytes: number | null) => perSecond(bytes, "B");
