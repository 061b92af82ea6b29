import { firstOf } from "./first.js";
import { FILLERS, termsOf } from "./terms.js";

const MOST_TERMS = 32;
/** BM25+, by Lv and Zhai: how soon repeats stop counting, how much length counts, and the least that a match earns. */
const [SATURATION, LENGTH_WEIGHT, FLOOR] = [1.2, 0.7, 0.5];
/** A posting is a text's place times this, plus how often it has the term. */
const REPEATS = 32;
/** The postings of discarded texts are swept out once those texts are this share of all. */
const MOST_DISCARDED = 0.2;
const BYTES = { text: 60, term: 170, posting: 11 };

/**
 * Ranks texts by BM25. Postings are plain numbers, so that every match can be scored and the index stays small.
 * MiniSearch was too slow at 100,000 entries unless it left matches out.
 */
export class Keywords {
  private readonly postings = new Map<string, number[]>();
  private readonly places = new Map<number, number>();
  /** By place, oldest first. A discarded text has the length 0. */
  private ids: number[] = [];
  private lengths: number[] = [];
  private totalLength = 0;
  private postingCount = 0;

  get bytes(): number {
    return BYTES.text * this.ids.length + BYTES.term * this.postings.size + BYTES.posting * this.postingCount;
  }

  put(id: number, text: string): void {
    const terms = termsOf(text);
    if (terms.length === 0) return;
    const place = this.ids.push(id) - 1;
    this.places.set(id, place);
    this.lengths.push(terms.length);
    this.totalLength += terms.length;
    for (const term of terms) {
      const list = this.postings.get(term);
      const last = list?.[list.length - 1] ?? -1;
      if (list && last > place * REPEATS) {
        if (last % REPEATS < REPEATS - 1) list[list.length - 1] = last + 1;
        continue;
      }
      if (list) list.push(place * REPEATS + 1);
      else this.postings.set(term, [place * REPEATS + 1]);
      this.postingCount++;
    }
  }

  discard(id: number): void {
    const place = this.places.get(id);
    if (place === undefined) return;
    this.places.delete(id);
    this.totalLength -= this.lengths[place] as number;
    this.lengths[place] = 0;
    if (this.places.size < (1 - MOST_DISCARDED) * this.ids.length) this.sweep();
  }

  /** Each score is from 0 to 1: its share of the best, times the share of the text's terms that it has. */
  best(text: string, count: number): Map<number, number> {
    const all = [...new Set(termsOf(text))];
    const telling = all.some((term) => !FILLERS.has(term)) ? all.filter((term) => !FILLERS.has(term)) : all;
    const rarest = telling
      .map((term) => this.postings.get(term) ?? [])
      .filter((list) => list.length > 0)
      .sort((one, other) => one.length - other.length)
      .slice(0, MOST_TERMS);
    const [scores, matches] = [new Float64Array(this.ids.length), new Uint8Array(this.ids.length)];
    for (const list of rarest) this.score(list, scores, matches);
    const matched: number[] = [];
    for (let place = scores.length - 1; place >= 0; place--) {
      scores[place] = (scores[place] as number) * (matches[place] as number);
      if (matches[place]) matched.push(place);
    }
    const scoreAt = (place = 0): number => scores[place] as number;
    const found = firstOf(matched, count, (one, other) => scoreAt(other) - scoreAt(one) || other - one);
    const shareAt = (place: number): number => (matches[place] as number) / telling.length;
    return new Map(
      found.map((place) => [this.ids[place] as number, (scoreAt(place) / scoreAt(found[0])) * shareAt(place)]),
    );
  }

  private score(list: number[], scores: Float64Array, matches: Uint8Array): void {
    const { lengths } = this;
    const rarity = Math.log(1 + (lengths.length - list.length + 0.5) / (list.length + 0.5));
    const perTerm = (LENGTH_WEIGHT * this.places.size) / this.totalLength;
    for (const posting of list) {
      const place = Math.floor(posting / REPEATS);
      const length = lengths[place] as number;
      if (length === 0) continue;
      const repeats = posting % REPEATS;
      const weight = (repeats * (SATURATION + 1)) / (repeats + SATURATION * (1 - LENGTH_WEIGHT + perTerm * length));
      scores[place] = (scores[place] as number) + rarity * (FLOOR + weight);
      matches[place] = (matches[place] as number) + 1;
    }
  }

  private sweep(): void {
    const { ids, lengths } = this;
    this.ids = ids.filter((_, place) => lengths[place]);
    this.lengths = lengths.filter(Boolean);
    for (const [place, id] of this.ids.entries()) this.places.set(id, place);
    const moved = ids.map((id, place) => (lengths[place] ? (this.places.get(id) as number) : -1));
    for (const [term, list] of this.postings) {
      let kept = 0;
      for (const posting of list) {
        const place = moved[Math.floor(posting / REPEATS)] as number;
        if (place >= 0) list[kept++] = place * REPEATS + (posting % REPEATS);
      }
      this.postingCount -= list.length - kept;
      list.length = kept;
      if (kept === 0) this.postings.delete(term);
    }
  }
}
