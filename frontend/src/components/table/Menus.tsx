import type { TableQuery } from "../../api/client";
import { plural } from "../../format/numbers";
import { isEmbedded } from "../../host";
import { announce, copyText } from "../Copy";
import { download, fileStem } from "../download";
import { ExportButton } from "../ExportButton";
import { Icon } from "../Icon";
import { Popover } from "../Popover";
import type { Column } from "./columns";
import { delimitedText, forPeople, plainCells, workbook } from "./files";
import type { FileFormat, RowSource } from "./sources";

const LONG_MS = 7000;

interface ColumnProps<Row> {
  available: readonly Column<Row>[];
  shown: readonly Column<Row>[];
  onToggle: (key: string) => void;
}

export function ColumnMenu<Row>({ available, shown, onToggle }: ColumnProps<Row>) {
  const button = (
    <>
      <Icon name="columns" /> <span class="button-label">Columns</span>
    </>
  );
  return (
    <Popover label="Columns" button={button}>
      {() =>
        available.map((column) => (
          <label key={column.key} class="menu-item">
            <input
              type="checkbox"
              checked={shown.includes(column)}
              disabled={shown.length === 1 && shown.includes(column)}
              onChange={() => onToggle(column.key)}
            />
            {column.label}
          </label>
        ))
      }
    </Popover>
  );
}

interface ExportProps<Row> {
  label: string;
  source: RowSource<Row>;
  /** The rows to copy, where the table folds some of the source's away. */
  unfolded?: RowSource<Row>;
  query: TableQuery;
  available: readonly Column<Row>[];
  shown: readonly Column<Row>[];
}

/** Exports every matching row: the visible columns for copying, and all for a file. */
export function ExportMenu<Row>(props: ExportProps<Row>) {
  const { label, source, unfolded = source, query, available, shown } = props;
  const copy = async () => {
    const { rows } = await unfolded.fetch(query);
    const text = delimitedText(plainCells(forPeople(shown, rows), rows), "\t");
    await copyText(text, `Copied ${plural(rows.length, "row")}`);
  };
  const save = async (format: FileFormat) => {
    const stem = fileStem(label, source.from);
    const url = source.fileUrl?.(query, format, stem);
    if (isEmbedded())
      announce("If no file arrives, this frame blocks it. Use Copy as text.", LONG_MS);
    if (url) return download(url, `${stem}.${format}`);
    const { rows } = await source.fetch(query);
    // Without a byte order mark, Excel reads a CSV in the system's own encoding.
    const content =
      format === "csv"
        ? `\ufeff${delimitedText(plainCells(available, rows), ",")}`
        : workbook(plainCells(forPeople(available, rows), rows));
    return download(new Blob([content as BlobPart]), `${stem}.${format}`);
  };
  const actions = [
    ["Copy as text", "copy", copy],
    ["Download CSV", "download", () => save("csv")],
    ["Download xlsx", "download", () => save("xlsx")],
  ] as const;
  return <ExportButton actions={actions} />;
}
