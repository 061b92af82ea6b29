import { isDeepStrictEqual } from "node:util";
import { digest, type Message } from "@purser/core";

/**
 * Hashes the messages that one loop sends. Each round prepares the whole conversation afresh, but its long strings are
 * the same ones as in the last round, so comparing a message costs far less than hashing it again.
 */
export class MessageHashes {
  private readonly byPlace: { message: Message; hash: string }[] = [];

  of(message: Message, place: number): string {
    const known = this.byPlace[place];
    if (known && isDeepStrictEqual(known.message, message)) return known.hash;
    const hash = digest(message);
    this.byPlace[place] = { message, hash };
    return hash;
  }
}
