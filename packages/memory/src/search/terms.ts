import { stemmer } from "stemmer";

/** Scripts that put no spaces between words. Their terms are characters, and pairs of them. */
const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+)/u;

export const FILLERS = new Set(
  "a an and are as at be by can did do does for from has have how i in is it me my of on or our s that the this to was we what when where which who why with you your"
    .split(" ")
    .map(stemmer),
);

const MOST_KNOWN = 50_000;
const LONGEST_KNOWN = 24;
/** Stemming is most of the work of indexing, and most words come again. */
const known = new Map<string, string[]>();

function termsOfWord(word: string): string[] {
  const found = known.get(word);
  if (found) return found;
  // A slice of a text would keep all of that text in memory.
  const copy = [...word].join("");
  const terms = copy.split(UNSPACED).flatMap((part, index) => {
    if (index % 2 === 0) return part ? stemmer(part) : [];
    return [...part].flatMap((one, at, all) => (at > 0 ? [one, all[at - 1] + one] : one));
  });
  if (known.size >= MOST_KNOWN) known.clear();
  if (word.length <= LONGEST_KNOWN) known.set(copy, terms);
  return terms;
}

export function termsOf(text: string): string[] {
  const plain = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
  const terms: string[] = [];
  for (const word of plain.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []) for (const term of termsOfWord(word)) terms.push(term);
  return terms;
}
