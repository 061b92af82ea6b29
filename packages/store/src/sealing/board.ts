import type { BoardConflict, BoardEntry } from "@purser/core";
import { defined } from "./envelopes.js";
import { demand } from "./errors.js";
import type { RunSeal } from "./run-seal.js";
import { isFigures, isLabel } from "./script-words.js";

/** Scripts write a lease's entries themselves. */
function isOfLease(value: unknown): boolean {
  return value === null || (Object.keys(Object(value)).join() === "holder" && isLabel(Object(value).holder));
}

/**
 * A value's place is ["entry", key, writer, kind, the version of a fact]. `versions` has the version at which each seal has
 * been seen, so that none is taken for two writes.
 */
export function openEntry(
  seal: RunSeal,
  key: string,
  stored: BoardEntry,
  kind?: string,
  versions?: Map<string, number>,
): BoardEntry {
  const { version, writer, writtenAt } = Object(stored) as BoardEntry;
  demand(isLabel(writer) && isFigures([version, writtenAt]), "A stored entry");
  const isUnsealed =
    kind === "document" ? stored.value === undefined : (kind ?? "lease") === "lease" && isOfLease(stored.value);
  if (isUnsealed) return defined({ value: stored.value, version, writer, writtenAt });
  const { value, place, nonce } = seal.open(stored.value, "entry", key, writer, kind);
  demand((place[4] ?? versions?.get(nonce) ?? version) === version, "A stored entry");
  versions?.set(nonce, version);
  return { value, version, writer, writtenAt };
}

export function openConflict(seal: RunSeal, stored: BoardConflict): BoardConflict {
  const { writer, at, expectedVersion, version, winner } = stored;
  const key = seal.keys.openName(stored.key);
  const [value, reason] = [
    seal.open(stored.value, "entry", key, writer).value,
    seal.value<string>(stored.reason, "reason", key, writer),
  ];
  return defined({ key, value, writer, at, expectedVersion, version, winner, reason });
}
