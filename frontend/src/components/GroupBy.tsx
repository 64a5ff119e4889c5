import { Segmented } from "./Segmented";

interface Props<T extends string> {
  /** Shown instead of the control when there is nothing to choose. */
  title: string;
  groupings: readonly T[];
  labels: Partial<Record<T, string>>;
  value: T;
  onChange: (value: T) => void;
}

/** A table's choice among the `groupings` that its result names. */
export function GroupBy<T extends string>({ title, groupings, labels, ...choice }: Props<T>) {
  if (groupings.length < 2) return <h3>{title}</h3>;
  const options = groupings.map((value) => ({ value, label: labels[value] ?? value }));
  return <Segmented label="Group by" showLabel options={options} {...choice} />;
}
