import type { SqlTable } from "../../api/types";
import { tip } from "../../components/Tooltip";

interface Props {
  tables: readonly SqlTable[];
  /** Called with the name of a column that was clicked. */
  onPick: (name: string) => void;
}

export function Schema({ tables, onPick }: Props) {
  return (
    <>
      {tables.map(({ name, description, columns }, index) => (
        <details key={name} open={index === 0}>
          <summary {...tip(description)}>{name}</summary>
          <p class="muted">{description}</p>
          {columns.map((column) => (
            <button
              key={column.name}
              type="button"
              class="query-column"
              aria-description={column.description || undefined}
              onClick={() => onPick(column.name)}
              {...tip(column.description)}
            >
              <span class="ellipsis">{column.name}</span>
              <span class="muted">{column.type.toLowerCase()}</span>
            </button>
          ))}
        </details>
      ))}
    </>
  );
}
