// Kernel names run to thousands of characters. These keep what tells one from its neighbours.
// The head agrees with `short_kernel_name` in Python: both are tested on shared-cases.json.

export interface ShortName {
  /** The function without namespaces, or the start of a long plain name. */
  head: string;
  /** Words from the rest. Empty when there is nothing to add. */
  hints: string[];
}

const MAX_UNSHORTENED = 40;
const PLAIN_LIMIT = 56;
const PLAIN_HEAD = 40;
const MAX_HINTS = 6;

/** Generic entry points of CUTLASS, Composable Kernel and rocPRIM. An argument is the kernel. */
const WRAPPER = /(^|cutlass\w*::)(Kernel2?|device_kernel)$|ck_tile::kentry$|::trampoline_kernel$/;

/** Template arguments that nearly every kernel has. */
const COMMON_ARGUMENTS = new RegExp(
  "^(.*Iterator(Base)?|.*OffsetCalculator|(Load|Store)With.*Cast|gpu_(index_)?kernel.*|" +
    "[AB]?(Unary|Binary)Functor|ReduceOp|func_wrapper_t|TensorListMetadata|OpaqueType|Scalar|" +
    "anonymous|namespace|unnamed|instance|operator|lambda|unsigned|signed|double|BFloat16|" +
    "__\\w+|\\w+_t|float\\d|\\w*Params|integral_constant)$",
);

interface Signature {
  /** With its namespaces. */
  name: string;
  /** The names of its template arguments, without theirs. */
  templateArguments: string[];
  /** The whole text of its template arguments. */
  template: string;
}

/** `N2at6native6reduceI…` gives `at::native::reduce` and the rest, `I…` (Itanium C++ ABI). */
function demangleIdentifiers(text: string): [string, string] {
  const parts: string[] = [];
  let rest = text.replace(/^N(S\w?_)?/, "");
  while (text.startsWith("N") || !parts.length) {
    const [prefix, length] = /^L?(\d{1,4})/.exec(rest) ?? [];
    if (!prefix) break;
    parts.push(rest.slice(prefix.length, prefix.length + Number(length)));
    rest = rest.slice(prefix.length + Number(length));
  }
  return [parts.join("::"), rest];
}

function parseMangled(text: string): Signature | null {
  const [name, rest] = demangleIdentifiers(text.slice(2));
  const [opening] = /^I(L[a-z]\d+E)*/.exec(rest) ?? [];
  const [firstClass] = demangleIdentifiers(opening ? rest.slice(opening.length) : "");
  return name ? { name, templateArguments: [firstClass], template: "" } : null;
}

/** Null for a name that is no C++ function. */
function parseSignature(text: string): Signature | null {
  if (text.startsWith("_Z")) return parseMangled(text);
  if (!/^void |[)>…]$|\.\.\.$/.test(text)) return null;
  let [outside, template, topLevel] = ["", "", ""];
  let depth = 0;
  let parentheses = 0;
  for (const letter of text.replace(/(\(anonymous namespace\)|<unnamed>)::/g, "")) {
    if (depth === 0 && letter === "(") break;
    if (letter === "(") parentheses++;
    else if (letter === ")") parentheses--;
    // Within parentheses an angle bracket may be a comparison.
    if (parentheses > 0) template += letter;
    else if (letter === "<" && depth++ === 0) [template, topLevel] = ["", ""];
    else if (letter === ">" && depth > 0) depth--;
    else if (depth === 0) outside += letter;
    else {
      template += letter;
      if (depth === 1 && letter !== ")") topLevel += letter;
    }
  }
  const name = /^(?:(?:void|[\w:]+(?:::type|_t)) )?((?:\w*::)*\w+)$/.exec(outside)?.[1];
  const templateArguments = topLevel.split(",").map((argument) => argument.trim());
  return name ? { name, templateArguments, template } : null;
}

/** Identifiers and numbers, without the namespaces before them. */
const wordsOf = (text: string) => (text.match(/\w+(::)?/g) ?? []).filter((w) => !w.endsWith("::"));

interface Candidate extends ShortName {
  name: string;
  /** For a long plain name: its clipped start, used if other names start the same way. */
  start?: string;
  words: string[];
}

function shortenAlone(name: string): Candidate {
  const parsed = name.length > MAX_UNSHORTENED ? parseSignature(name) : null;
  if (parsed) {
    const wrapped = parsed.templateArguments.find((argument) => /^[a-z]/i.test(argument));
    const head = ((WRAPPER.test(parsed.name) && wrapped) || parsed.name).replace(/^.*::/, "");
    const isHint = (word: string) =>
      /^\D.{5}/.test(word) && !COMMON_ARGUMENTS.test(word) && word !== head;
    const hints = [...new Set(wordsOf(parsed.template).filter(isHint))].slice(0, 2);
    const words = name.startsWith("_Z") ? (name.match(/\d+|\D+/g) ?? []) : wordsOf(name);
    return { name, head, hints, words };
  }
  if (name.length <= PLAIN_LIMIT || !/^\w+$/.test(name)) {
    return { name, head: name, hints: [], words: [] };
  }
  const boundary = name.lastIndexOf("_", PLAIN_HEAD);
  const cut = boundary > PLAIN_HEAD / 2 ? boundary : PLAIN_HEAD;
  const words = name.slice(cut).match(/[^_]{1,24}/g) ?? [];
  return { name, head: name, start: `${name.slice(0, cut)}…`, hints: [], words };
}

function groupBy<T>(items: T[], keyOf: (item: T) => string | undefined): T[][] {
  const groups = new Map<string | undefined, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** Adds the first word that differs to each name's hints, until all look different. */
function disambiguate(alike: Candidate[]): void {
  const [first] = alike;
  if (!first || alike.length === 1 || first.hints.length >= MAX_HINTS) return;
  const longest = alike.reduce((a, b) => (b.words.length > a.words.length ? b : a));
  const at = longest.words.findIndex((word, i) => alike.some((other) => other.words[i] !== word));
  if (at < 0) {
    // They differ only in a namespace or in punctuation, which the whole name alone shows.
    for (const candidate of alike) Object.assign(candidate, { head: candidate.name, hints: [] });
    return;
  }
  for (const { hints, words } of alike) {
    const word = words[at];
    const isRepeated = word === hints.at(-1) && /^\D.{5}/.test(word ?? "");
    if (word && !isRepeated) hints.push(word);
  }
  for (const group of groupBy(alike, ({ words }) => words[at])) disambiguate(group);
}

/** Short forms for names that are shown together. */
export function shortenNames(names: Iterable<string>): Map<string, ShortName> {
  const candidates = [...new Set(names)].map(shortenAlone);
  for (const alike of groupBy(candidates, (one) => one.start ?? shortText(one))) {
    if (alike.length === 1) continue;
    for (const one of alike) one.head = one.start ?? one.head;
    disambiguate(alike);
  }
  return new Map(candidates.map(({ name, head, hints }) => [name, { head, hints }]));
}

export const shortText = ({ head, hints }: ShortName) => [head, hints.join(", ")].join(" ").trim();

export const shortenName = (name: string): ShortName => shortenAlone(name);

export const clip = (text: string, length: number) =>
  text.length <= length ? text : `${text.slice(0, length - 1)}…`;
