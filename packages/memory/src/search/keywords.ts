import MiniSearch from "minisearch";
import { stemmer } from "stemmer";

/** A search's time goes with the entries that it scores. */
const MOST_SCORED = 12_000;
const MOST_TERMS = 32;

/** Scripts that put no spaces between words. Their terms are characters, and pairs of them. */
const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+)/u;

const FILLERS = new Set(
  "a an and are as at be by can did do does for from has have how i in is it me my of on or our s that the this to was we what when where which who why with you your"
    .split(" ")
    .map(stemmer),
);

function termsOf(text: string): string[] {
  const plain = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
  return (plain.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).flatMap((word) =>
    word.split(UNSPACED).flatMap((part, index) => {
      if (index % 2 === 0) return part ? stemmer(part) : [];
      return [...part].flatMap((one, at, all) => (at > 0 ? [one, all[at - 1] + one] : one));
    }),
  );
}

/** Ranks texts by BM25. Ids rise with time. */
export class Keywords extends MiniSearch<{ id: number; text: string }> {
  private newest = 0;

  constructor() {
    super({ fields: ["text"], tokenize: termsOf, processTerm: (term) => term });
  }

  put(id: number, text: string): void {
    this.newest = id;
    this.add({ id, text });
  }

  /** Each score is from 0 to 1: its share of the best, times the share of the text's terms that it has. */
  best(text: string, count: number): Map<number, number> {
    const all = [...new Set(termsOf(text))];
    const telling = all.some((term) => !FILLERS.has(term)) ? all.filter((term) => !FILLERS.has(term)) : all;
    const rarestFirst = telling
      .map((term) => ({ term, uses: this._index.get(term)?.get(0)?.size ?? 0 }))
      .filter(({ uses }) => uses > 0)
      .sort((one, other) => one.uses - other.uses)
      .slice(0, MOST_TERMS);
    let scored = 0;
    const terms = rarestFirst.filter(({ uses }, index) => {
      scored += uses;
      return index === 0 || scored <= MOST_SCORED;
    });
    // If even the rarest term is that common, it says little, and only the newer entries are scored.
    const oldest = this.newest * (1 - MOST_SCORED / Math.max(terms[0]?.uses ?? 0, MOST_SCORED));
    const found = this.search(text, {
      tokenize: () => terms.map(({ term }) => term),
      boostDocument: (id: number) => Number(id >= oldest),
    }).slice(0, count);
    const share = (matched: number): number => (matched + rarestFirst.length - terms.length) / telling.length;
    const top = found[0]?.score ?? 1;
    return new Map(found.map(({ id, score, queryTerms }) => [id, (score / top) * share(queryTerms.length)]));
  }
}
