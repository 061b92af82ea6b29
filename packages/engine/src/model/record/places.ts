import type { Span } from "@purser/store/calls/requests";

interface Place {
  /** The request or source, the hashes of all its messages, and the position of this one. */
  of: string;
  hashes: readonly string[];
  from: number;
}

/** Where each message that has been stored was last seen, by its hash. */
export class Places {
  private readonly byHash = new Map<string, Place>();

  learn(of: string, hashes: readonly string[]): void {
    // Backwards, so that a message that is there twice is known by its first place, from which the longer span goes on.
    for (let from = hashes.length - 1; from >= 0; from--) this.byHash.set(hashes[from] as string, { of, hashes, from });
  }

  /** Covers `wanted` with spans. A number is the position of a message that no place has. */
  cover(wanted: readonly string[]): (Span | number)[] {
    const parts: (Span | number)[] = [];
    for (let at = 0; at < wanted.length; ) {
      const place = this.byHash.get(wanted[at] as string);
      let count = 1;
      while (place && at + count < wanted.length && place.hashes[place.from + count] === wanted[at + count]) count++;
      parts.push(place ? { of: place.of, from: place.from, count } : at);
      at += count;
    }
    return parts;
  }
}
