import { messageOf, PurserError } from "@purser/core";
import { stringify } from "safe-stable-stringify";

// Case is all that tells 5 mW from 5 MW, or 8 Mb from 8 MB.
const CASED_UNIT = /(?<=\d)([mM](?:Wh?|V|A|J|Hz|Pa)|[kKMGT]i?[bB](?:ps)?)\b/;

/** The default normalisation. Text loses case, spare spacing and a final full stop; other JSON, the order of its keys. */
export function keyOf(conclusion: unknown): string {
  if (typeof conclusion !== "string") return stringify(conclusion) ?? "";
  return conclusion
    .normalize("NFC")
    .trim()
    .replace(/\s+/g, " ")
    .replace(/(?<=[^. ])\.$/, "")
    .replace(/(?<=\d) (?=\p{L})/gu, "")
    .split(CASED_UNIT)
    .map((part, index) => (index % 2 === 0 ? part.toLowerCase() : part))
    .join("");
}

export type Keyer<Conclusion> = (conclusion: Conclusion) => string;

export function keyerFor<Conclusion>(normalize: Keyer<Conclusion> | undefined): Keyer<Conclusion> {
  if (!normalize) return keyOf;
  const remedy = "It must return a string for every conclusion.";
  return (conclusion) => {
    let key: unknown;
    try {
      key = normalize(conclusion);
    } catch (cause) {
      throw new PurserError("invalid_option", `normalize threw (${messageOf(cause)}). ${remedy}`, { cause });
    }
    if (typeof key === "string") return key;
    throw new PurserError("invalid_option", `normalize returned a value of type ${typeof key}. ${remedy}`);
  };
}

/** By code unit, because a locale's order differs from one machine to the next. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

/** A lookup in which "constructor" and "__proto__" are names like any other. */
export function own<Value>(record: Record<string, Value> | undefined, name: string): Value | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}
