// Search that finds a name as the page shows it, as well as the way its file spells it.
// It agrees with knowledge/search.py: both are tested on shared-cases.json.

const METHOD = /<method '(\w+)' of '(\S+)' objects>/g;
const BETWEEN_SIZES = /(?<=\d)\s*[x×,]\s*(?=-?\d)|(?<=\d)x(?!\S)/g;
/** Sizes are written `[32, 64]`, places `train.py(5)`, and `all_reduce` also `AllReduce`. */
const VARYING = /(×|:(?=\d)|(?<=[a-z])_(?=[a-z]))/;
const SPELLINGS: Record<string, string> = { "×": "(?:x|×|, ?)", ":": "[:(]", _: "_?" };

function patternOf(word: string): RegExp {
  // `layernorm` finds `layer_norm`. A shorter word would be found across two others by chance.
  if (/^[a-z]{5,}$/.test(word)) return new RegExp([...word].join("_?"));
  const spell = (part: string, at: number) =>
    at % 2 ? SPELLINGS[part] : part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(word.split(VARYING).map(spell).join(""));
}

/** Whether a text holds every word of the search. */
export function matcher(search: string): (text: string) => boolean {
  const words = search.toLowerCase().replace(BETWEEN_SIZES, "×").split(/\s+/);
  // The page ends a shortened name with "…", and puts commas between its parts.
  const patterns = words.map((word) => patternOf(word.replace(/[,…]+$/, "") || word));
  return (text) => {
    const searchable = text.replace(METHOD, "$& $2.$1").toLowerCase();
    return patterns.every((pattern) => pattern.test(searchable));
  };
}

function textsOf(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (!Array.isArray(value)) return [];
  const texts = value.filter((item) => typeof item === "string");
  return [...texts, value.filter(Number.isInteger).join("×")];
}

/** All that a search of a table looks at. */
export function rowText(row: object): string {
  const { file, line } = row as Record<string, unknown>;
  const place = file && line ? [`${file}:${line}`] : [];
  return [...Object.values(row).flatMap(textsOf), ...place].join("\n");
}
