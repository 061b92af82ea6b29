// What both judges use to read the outside's records.
import type { Call } from "./outside.js";

/** A process that is heard from again may yet lose its turns, until its next heartbeat. */
export const AFTERMATH_MS = 1_000;

/** The only failures that a provider's faults can cause. */
export const OUTAGE_CODES = ["model_failed", "breaker_open"];

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

export const placeOf = ({ chain, step }: Pick<Call, "chain" | "step">): string => `${chain} step ${step}`;
export const runNumberOf = ({ chain }: Call): number => Number.parseInt(chain, 10);
export const tokensOf = (calls: Call[]): number => calls.reduce((sum, { tokens }) => sum + tokens, 0);
