/** The parts of a step. Where they overlap, the first counts. One colour each, everywhere. */
export const CATEGORIES = [
  { key: "kernel", label: "Kernels", help: "A compute kernel runs on the device." },
  { key: "memcpy", label: "Memory copies", help: "The device copies memory and runs no kernel." },
  { key: "memset", label: "Memory fills", help: "The device does nothing but fill memory." },
  {
    key: "communication",
    label: "Communication",
    help: "A collective runs, and no other device work hides it.",
  },
  {
    key: "runtime",
    label: "Runtime calls",
    help: "The device is idle while the host is in a runtime call, such as a launch.",
  },
  {
    key: "dataloader",
    label: "Data loading",
    help: "The host is in the DataLoader, and no device work runs.",
  },
  { key: "host", label: "Host operators", help: "An operator runs on the host, and nothing else." },
  {
    key: "other",
    label: "Other",
    help: "Nothing that was recorded runs: mostly Python between operators.",
  },
] as const;

export type Category = (typeof CATEGORIES)[number]["key"];

/** The colour tokens of styles/tokens.css that stand for data. */
export type Color = Category | "device" | "forward" | "backward" | "accent" | "good" | "bad";

export const cssColor = (color: Color) => `var(--${color})`;
