import type { MemoryEntry } from "@purser/core";
import { firstOf } from "./first.js";
import { Keywords } from "./keywords.js";
import { embeddable, textOfEntry } from "./text.js";
import { Vectors } from "./vectors.js";

/** Of a score. Keywords have the rest, so that a name or a code that is matched exactly still comes first. */
const MEANING = 0.5;
const LEAST_CANDIDATES = 50;
const ITEM_BYTES = 250;

interface Item {
  id: string;
  /** Rises with each new value. */
  number: number;
  version: number;
  writtenAt: number;
  bytes: number;
}

/** An entry that has no vector yet, and the size of the text to embed. */
export type Unembedded = Pick<Item, "id" | "version" | "bytes">;

export type Found = Pick<Item, "id" | "version"> & { score: number };

/** One scope of a memory, for searching. It keeps terms and vectors, and no value. */
export class EntryIndex {
  private readonly items = new Map<string, Item>();
  private readonly byNumber = new Map<number, Item>();
  private readonly lacking = new Set<Item>();
  private readonly keywords = new Keywords();
  private readonly vectors = new Vectors<number>();
  private count = 0;

  /** A rough count. */
  get bytes(): number {
    return ITEM_BYTES * this.items.size + this.keywords.bytes + this.vectors.bytes;
  }

  get size(): number {
    return this.items.size;
  }

  /** Whether an entry has no vector. */
  get isBehind(): boolean {
    return this.lacking.size > 0;
  }

  forget(id: string, version: number): void {
    if (this.items.get(id)?.version === version) this.apply(id);
  }

  /** With no entry, the key has no value any more. */
  apply(id: string, entry?: MemoryEntry, vector?: string): void {
    let item = this.items.get(id);
    if (item && (item.version !== entry?.version || item.writtenAt !== entry.writtenAt)) {
      this.remove(item);
      item = undefined;
    }
    if (!entry) return;
    item ??= this.add(id, entry);
    if (vector === undefined) return;
    this.vectors.set(item.number, vector);
    this.lacking.delete(item);
  }

  /** Shortest first, so that a text which is too long for the model holds up no other. */
  unembedded(count: number): Unembedded[] {
    return firstOf(this.lacking, count, (one, other) => one.bytes - other.bytes).map(({ id, version, bytes }) => ({
      id,
      version,
      bytes,
    }));
  }

  /** Best first. `exactId` is the id that the text would have as a key. */
  search(text: string, vector: string | undefined, limit: number, exactId: string): Found[] {
    if (text.trim() === "") {
      const newest = firstOf(
        [...this.items.values()].reverse(),
        limit,
        (one, other) => other.writtenAt - one.writtenAt || other.number - one.number,
      );
      return newest.map(({ id, version }) => ({ id, version, score: 0 }));
    }
    const count = Math.max(LEAST_CANDIDATES, 2 * limit);
    const near = vector === undefined ? [] : this.vectors.nearest(vector, count);
    const weight = near.length > 0 ? MEANING : 0;
    const scores = new Map(
      [...this.keywords.best(text, count)].map(([number, score]) => [number, (1 - weight) * score]),
    );
    // Each model has its own range of cosines.
    const [most = 0, least = 0] = [near[0]?.similarity, near.at(-1)?.similarity];
    for (const { id, similarity } of near) {
      const nearness = most > least ? (similarity - least) / (most - least) : 1;
      if (similarity > 0) scores.set(id, (scores.get(id) ?? 0) + weight * nearness);
    }
    const exact = this.items.get(exactId)?.number;
    if (exact !== undefined) scores.set(exact, 1);
    return [...scores]
      .sort(([one, high], [other, low]) => low - high || Number(other === exact) - Number(one === exact) || other - one)
      .slice(0, limit)
      .map(([number, score]) => {
        const { id, version } = this.byNumber.get(number) as Item;
        return { id, version, score };
      });
  }

  private add(id: string, entry: MemoryEntry): Item {
    const { version, writtenAt } = entry;
    const text = textOfEntry(entry);
    const bytes = Buffer.byteLength(embeddable(text));
    const item = { id, number: ++this.count, version, writtenAt, bytes };
    this.items.set(id, item);
    this.byNumber.set(item.number, item);
    this.lacking.add(item);
    this.keywords.put(item.number, text);
    return item;
  }

  private remove(item: Item): void {
    this.items.delete(item.id);
    this.byNumber.delete(item.number);
    this.lacking.delete(item);
    this.keywords.discard(item.number);
    this.vectors.delete(item.number);
  }
}
