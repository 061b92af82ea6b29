import {
  type Circle,
  digest,
  encodePayload,
  type Limits,
  labelSchema,
  type MemoryEntry,
  PurserError,
  parse,
} from "@purser/core";
import type { Store } from "../store.js";
import { type Slot, Space, type Write } from "./space.js";

/** Small enough that a search's results fit in a journal, and in a model's context. */
export const MAX_VALUE_BYTES = 64 * 1024;

export type MemorySpace = Space<MemoryEntry>;

export function memorySpace(store: Store, name: string, circle: Circle, isDry?: boolean): MemorySpace {
  return new Space(store, ["memory", name], circle, isDry);
}

export const idOfKey = (key: string): string => digest(parse(labelSchema, key, "invalid_option", "The memory's key"));

/** A copy of a value that a memory can hold. */
export function storable(value: unknown, subject: string, limits: Limits): unknown {
  const json = encodePayload(value, subject, limits);
  if (json === undefined) throw new PurserError("not_json", `${subject} is undefined. Delete the key, or write null.`);
  if (Buffer.byteLength(json) <= MAX_VALUE_BYTES) return JSON.parse(json);
  throw new PurserError(
    "payload_too_large",
    `${subject} is over the limit of ${MAX_VALUE_BYTES} bytes. Split it among several keys.`,
  );
}

/** A write as its writer gives it. */
export type Draft = Omit<MemoryEntry, "version" | "writtenAt" | "expiresAt" | "lost">;

export function asValue(
  draft: Draft,
  { version }: Slot<unknown>,
  now: number,
  ttlMs: number | undefined,
): Write<MemoryEntry> {
  const expiresAt = ttlMs === undefined ? undefined : now + ttlMs;
  return { as: "value", record: { ...draft, version: version + 1, writtenAt: now, expiresAt }, expiresAt };
}

export function asLoser(draft: Draft, { record }: Slot<MemoryEntry>, now: number): Write<MemoryEntry> {
  return { as: "loser", record: { ...draft, version: record?.version ?? 0, writtenAt: now, lost: true } };
}
