import type { Kinds } from "../../api/types";
import type { Part } from "../../components/Bars";

export const KINDS: Record<keyof Kinds, Omit<Part, "value">> = {
  kernel: { label: "Kernels", color: "kernel" },
  transfer: { label: "Copies", color: "memcpy" },
  communication: { label: "Communication", color: "communication" },
  dataloader: { label: "Data loading", color: "dataloader" },
  host: { label: "Host", color: "host" },
};

export const partsOf = (kinds: Kinds | null): Part[] =>
  Object.entries(KINDS).map(([key, kind]) => ({
    ...kind,
    value: kinds?.[key as keyof Kinds] ?? 0,
  }));
