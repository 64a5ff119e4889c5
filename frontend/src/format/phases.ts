import type { PhaseRow } from "../api/types";
import type { Color } from "./categories";

export type Phase = PhaseRow["name"];

export const PHASES: Record<Phase, { label: string; color: Color; help: string }> = {
  dataloader: { label: "Data loading", color: "dataloader", help: "Inside the data loader." },
  forward: {
    label: "Forward",
    color: "forward",
    help: "From the model's first computing operator to its last, with the loss.",
  },
  backward: {
    label: "Backward",
    color: "backward",
    help: "From the first node of a backward pass to its last.",
  },
  optimizer: { label: "Optimizer", color: "host", help: "The optimizer's step and zero_grad." },
  other: {
    label: "Other",
    color: "other",
    help: "The rest, such as the batch's copy, callbacks, clipping, logging and start-up.",
  },
};
