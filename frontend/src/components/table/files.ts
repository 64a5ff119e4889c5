// A table as text or as a file, made in the page. Text stays text in a spreadsheet.
import { strToU8, zipSync } from "fflate";
import { QUANTITIES } from "../../format/numbers";
import { type Column, cellText, isQuantity } from "./columns";

type Cells = (string | number | null)[][];

/** Without ids that only link into the dashboard, and without columns that hold nothing. */
export function forPeople<Row>(columns: readonly Column<Row>[], rows: readonly Row[]) {
  const isFilled = (key: keyof Row) =>
    !rows.length || rows.some((row) => (row[key] ?? null) !== null);
  return columns.filter(
    ({ key, isAction }) => !isAction && !/(^|_)event$|^link$/.test(key) && isFilled(key),
  );
}

/** A header with units, then plain numbers that a spreadsheet can add up. */
export function plainCells<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): Cells {
  const header = columns.map(({ label, kind }) => {
    const unit = isQuantity(kind) && QUANTITIES[kind].unit;
    return unit ? `${label} (${unit})` : label;
  });
  const plain = (value: unknown) => {
    if (value === null || value === undefined) return null;
    return typeof value === "number" ? value : cellText(value, "text");
  };
  return [header, ...rows.map((row) => columns.map(({ key }) => plain(row[key])))];
}

export function delimitedText(cells: Cells, separator: "," | "\t"): string {
  const field = (value: string | number | null) => {
    if (typeof value !== "string") return String(value ?? "");
    const text = /^[=+\-@\t\r']/.test(value) ? `'${value}` : value;
    const needsQuotes = text.includes(separator) || /["\r\n]/.test(text);
    return needsQuotes ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return cells.map((row) => `${row.map(field).join(separator)}\n`).join("");
}

/** xlsx writes what XML cannot hold as _xHHHH_, so text that looks like that is escaped too. */
function workbookText(text: string): string {
  const hex = (letter: string) => letter.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text
    .replace(/[^\t\n -\ufffd]|_(?=x[0-9a-fA-F]{4}_)/g, (letter) => `_x${hex(letter)}_`)
    .replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`);
}

const SCHEMAS = "http://schemas.openxmlformats.org";
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const TYPE = "application/vnd.openxmlformats";

const relation = (type: string, target: string) =>
  `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">` +
  `<Relationship Id="r1" Type="${RELATIONS}/${type}" Target="${target}"/></Relationships>`;

const part = (name: string, type: string) =>
  `<Override PartName="/xl/${name}" ContentType="${TYPE}-officedocument.spreadsheetml.${type}+xml"/>`;

/** The smallest xlsx file: one sheet with a frozen header. */
export function workbook(cells: Cells): Uint8Array {
  const cell = (value: string | number | null) => {
    if (typeof value !== "string") return value === null ? "<c/>" : `<c><v>${value}</v></c>`;
    return `<c t="inlineStr"><is><t xml:space="preserve">${workbookText(value)}</t></is></c>`;
  };
  const files = {
    "[Content_Types].xml":
      `<Types xmlns="${SCHEMAS}/package/2006/content-types">` +
      `<Default Extension="rels" ContentType="${TYPE}-package.relationships+xml"/>` +
      `${part("workbook.xml", "sheet.main")}${part("worksheets/sheet1.xml", "worksheet")}</Types>`,
    "_rels/.rels": relation("officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/sheet1.xml"),
    "xl/workbook.xml":
      `<workbook ${MAIN} xmlns:r="${RELATIONS}">` +
      `<sheets><sheet name="Table" sheetId="1" r:id="r1"/></sheets></workbook>`,
    "xl/worksheets/sheet1.xml":
      `<worksheet ${MAIN}><sheetViews><sheetView workbookViewId="0">` +
      `<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>` +
      `</sheetView></sheetViews><sheetFormatPr defaultColWidth="18" defaultRowHeight="15"/>` +
      `<sheetData>${cells.map((row) => `<row>${row.map(cell).join("")}</row>`).join("")}` +
      "</sheetData></worksheet>",
  };
  return zipSync(Object.fromEntries(Object.entries(files).map(([n, xml]) => [n, strToU8(xml)])));
}
