import { PurserError } from "@purser/core";

/** A worker that cannot open a run cannot seal its reason either, so readers accept these two, word for word. */
export const TAMPERED =
  "Stored content is not what Purser wrote there, or is unsealed while PURSER_KEYS does not list `plain`. Find out who can write to Redis before you go on.";
export const UNKNOWN_KEY =
  "Stored content is sealed with a key that this process lacks. Add that key to PURSER_KEYS, in every process and client.";

/** `what` is never the content itself. */
export const tampered = (what: string): PurserError => new PurserError("tampered", `${what} was refused. ${TAMPERED}`);

export const unknownKey = (id?: string): PurserError =>
  new PurserError("unknown_key", id ? `${UNKNOWN_KEY} Its id is ${id}.` : UNKNOWN_KEY);

export const isUnopenable = (error: unknown): error is PurserError =>
  error instanceof PurserError && (error.code === "tampered" || error.code === "unknown_key");

export function demand(isSound: unknown, what: string): asserts isSound {
  if (!isSound) throw tampered(what);
}

/** What `open` gives or, for a list that one bad item must not hide, what `otherwise` makes of its refusal. */
export function unlessRefused<Value>(open: () => Value, otherwise: (error: PurserError) => Value): Value {
  try {
    return open();
  } catch (error) {
    if (isUnopenable(error)) return otherwise(error);
    throw error;
  }
}
