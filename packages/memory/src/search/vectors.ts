/** Past this many vectors, their signs pick the ones to compare in full. */
const MOST_COMPARED = 4_000;

/** A vector as it is stored: a byte to a dimension, in base64. That moves a cosine by about 0.001. */
export function encodeVector(vector: readonly number[]): string {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return Buffer.from(Int8Array.from(vector, (value) => Math.round((127 * value) / largest)).buffer).toString("base64");
}

const decode = (text: string): Int8Array => new Int8Array(Buffer.from(text, "base64"));

function dot(one: Int8Array, other: Int8Array): number {
  let sum = 0;
  for (let index = 0; index < one.length; index++)
    sum = (sum + Math.imul(one[index] as number, other[index] as number)) | 0;
  return sum;
}

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

interface Row<Id> {
  id: Id;
  values: Int8Array;
  norm: number;
}

/** Finds the nearest vectors by cosine. The first sets their length, and one of another length is left out. */
export class Vectors<Id> {
  private readonly rows: Row<Id>[] = [];
  private readonly places = new Map<Id, number>();
  private dimensions = 0;
  private words = 0;
  /** For each row, a bit to a dimension: whether it is above `centre`. */
  private signs = new Int32Array();
  /** The mean of the first rows. Some models put all their vectors on one side of zero in most dimensions. */
  private centre: Float32Array | undefined;

  get size(): number {
    return this.rows.length;
  }

  get bytes(): number {
    return this.rows.length * (this.dimensions + 250) + this.signs.byteLength;
  }

  set(id: Id, encoded: string): void {
    this.delete(id);
    const row = this.rowOf(id, encoded);
    this.dimensions ||= row.values.length;
    if (row.values.length !== this.dimensions) return;
    this.places.set(id, this.rows.push(row) - 1);
    if (this.centre) this.sign(this.rows.length - 1);
    else if (this.rows.length > MOST_COMPARED) this.signAll();
  }

  delete(id: Id): void {
    const place = this.places.get(id);
    if (place === undefined) return;
    this.places.delete(id);
    const last = this.rows.pop() as Row<Id>;
    if (last.id === id) return;
    this.rows[place] = last;
    this.places.set(last.id, place);
    this.signs.copyWithin(place * this.words, this.rows.length * this.words, (this.rows.length + 1) * this.words);
  }

  /** Nearest first. */
  nearest(encoded: string, count: number): { id: Id; similarity: number }[] {
    const query = this.rowOf(undefined, encoded);
    if (query.values.length !== this.dimensions) return [];
    const best: { id: Id; similarity: number }[] = [];
    for (const { id, values, norm } of this.rows.length > MOST_COMPARED ? this.likeliest(query) : this.rows) {
      const similarity = Math.min(1, dot(query.values, values) / (norm * query.norm));
      if (similarity <= (best[count - 1]?.similarity ?? -2)) continue;
      best.splice(best.findLastIndex((other) => other.similarity >= similarity) + 1, 0, { id, similarity });
      if (best.length > count) best.pop();
    }
    return best;
  }

  private rowOf<Given>(id: Given, encoded: string): Row<Given> {
    const values = decode(encoded);
    return { id, values, norm: Math.sqrt(dot(values, values)) || 1 };
  }

  private signsOf({ values, norm }: Row<unknown>): Int32Array {
    const signs = new Int32Array(this.words);
    const centre = this.centre as Float32Array;
    for (let index = 0; index < values.length; index++) {
      const isAbove = (values[index] as number) > (centre[index] as number) * norm;
      signs[index >> 5] = (signs[index >> 5] as number) | (Number(isAbove) << (index & 31));
    }
    return signs;
  }

  private sign(place: number): void {
    if (this.signs.length < (place + 1) * this.words) {
      const larger = new Int32Array(2 * (place + 1) * this.words);
      larger.set(this.signs);
      this.signs = larger;
    }
    this.signs.set(this.signsOf(this.rows[place] as Row<Id>), place * this.words);
  }

  private signAll(): void {
    const { rows } = this;
    const meanAt = (index: number): number =>
      rows.reduce((sum, { values, norm }) => sum + (values[index] as number) / norm, 0) / rows.length;
    this.centre = Float32Array.from({ length: this.dimensions }, (_, index) => meanAt(index));
    this.words = Math.ceil(this.dimensions / 32);
    for (const place of rows.keys()) this.sign(place);
  }

  /** The rows whose signs differ least from the query's. */
  private likeliest(query: Row<unknown>): Row<Id>[] {
    const { rows, words, signs } = this;
    const own = this.signsOf(query);
    const distances = new Uint16Array(rows.length);
    const counts = new Uint32Array(32 * words + 1);
    for (let place = 0; place < rows.length; place++) {
      let distance = 0;
      for (let word = 0; word < words; word++)
        distance += countBits((own[word] as number) ^ (signs[place * words + word] as number));
      distances[place] = distance;
      counts[distance] = (counts[distance] as number) + 1;
    }
    let farthest = 0;
    for (let taken = counts[0] as number; taken < MOST_COMPARED; ) taken += counts[++farthest] as number;
    return rows.filter((_, place) => (distances[place] as number) <= farthest);
  }
}
