import { randomBytes } from "node:crypto";
import {
  type Circle,
  CLIENT,
  invalid,
  labelSchema,
  type MemoryEntry,
  type MemorySetResult,
  PurserError,
  parse,
  problemWith,
} from "@purser/core";
import { type MemoryListing, type Registry, readRegistry, requireKeys } from "@purser/store/fleet/registry";
import { asLoser, asValue, idOfKey, type MemorySpace, memorySpace, storable } from "@purser/store/memory/entries";
import { threadKey } from "@purser/store/run/threads";
import type { Store } from "@purser/store/store";
import { z } from "zod";
import { fromLooseSchema } from "./schemas.js";

/** Which of a memory's scopes is meant. `scope` is the key that the memory's function gives. */
export interface MemoryAddress {
  tenant?: string;
  thread?: string;
  scope?: string;
}

/** One scope of a memory. What the client writes needs no `expectedVersion`, and outranks every role. */
export interface ClientMemory<Value = unknown> {
  /** Every entry, in order of key. */
  list(): Promise<MemoryEntry<Value>[]>;
  get(key: string): Promise<MemoryEntry<Value> | undefined>;
  set(key: string, value: Value, options?: { expectedVersion?: number }): Promise<MemorySetResult<Value>>;
  /** The key's writes, oldest first, with those that lost. */
  history(key: string): Promise<MemoryEntry<Value>[]>;
  /** Removes the key with its history. False if there was nothing to remove. */
  delete(key: string): Promise<boolean>;
}

const addressSchema = z.strictObject({
  tenant: labelSchema.optional(),
  thread: labelSchema.optional(),
  scope: z.string().min(1).optional(),
});
const setOptions = z.strictObject({ expectedVersion: z.int().nonnegative().optional() });

const SCOPES: Record<MemoryListing["scope"], { needs?: keyof MemoryAddress; takes: string[]; how: string }> = {
  fleet: { takes: [], how: "is shared by the whole fleet. Name no tenant, thread or scope" },
  tenant: { needs: "tenant", takes: ["tenant"], how: "is kept by tenant. Name only the `tenant`" },
  thread: {
    needs: "thread",
    takes: ["tenant", "thread"],
    how: "is kept by thread. Name the `thread`, and its `tenant` if it has one",
  },
  key: {
    needs: "scope",
    takes: ["tenant", "scope"],
    how: "is kept by the key that its function gives. Name that as `scope`, and the `tenant` if there is one",
  },
};

function circleAt(name: string, { scope: kind }: MemoryListing, address: MemoryAddress): Circle {
  const { needs, takes, how } = SCOPES[kind];
  const hasOthers = Object.entries(address).some(([option, value]) => value !== undefined && !takes.includes(option));
  if (hasOthers || (needs && address[needs] === undefined))
    throw new PurserError("no_scope", `The memory "${name}" ${how}.`);
  const { tenant, thread, scope: key } = address;
  return { kind, tenant, thread: thread && threadKey(thread, tenant), key };
}

export type NamedMemory = MemoryListing & { name: string };

/** In order of name. There are none until a worker has registered the fleet. */
export async function listMemories(store: Store): Promise<NamedMemory[]> {
  const { memories = {} } = (await readRegistry(store))?.registry ?? {};
  return Object.entries(memories)
    .map(([name, listing]) => ({ name, ...listing }))
    .sort((one, other) => (one.name < other.name ? -1 : 1));
}

export async function openMemory(
  store: Store,
  name: string,
  given: MemoryAddress,
): Promise<{ space: MemorySpace; listing: MemoryListing; registry: Registry }> {
  const address = parse(addressSchema, given, "invalid_option", "The memory's address");
  const { registry } = (await readRegistry(store)) ?? {};
  const { memories = {} } = registry ?? {};
  const listing = Object.hasOwn(memories, name) ? memories[name] : undefined;
  if (registry && listing)
    return { space: memorySpace(store, name, circleAt(name, listing, address)), listing, registry };
  const remedy = registry
    ? `It has: ${Object.keys(memories).join(", ") || "none"}. A memory belongs to it once an agent lists it.`
    : "No worker has registered it yet. Start one, or run `purser register`.";
  throw new PurserError("unknown_memory", `The fleet "${store.fleet}" has no memory "${name}". ${remedy}`);
}

/** Some entries, in order of their last change. Pass `next` as `after` for more. One that changes meanwhile comes again. */
async function pageOfMemory(
  space: MemorySpace,
  after = 0,
  count?: number,
): Promise<{ entries: MemoryEntry[]; next?: number }> {
  const { changes, hasMore } = await space.feed(after, { count });
  return { entries: changes.flatMap(({ record }) => record ?? []), next: hasMore ? changes.at(-1)?.seq : undefined };
}

/** Deletes what the fleet's memories hold for one thread. */
export async function forgetThread(store: Store, tenant: string | undefined, thread: string): Promise<void> {
  const { memories = {} } = (await readRegistry(store))?.registry ?? {};
  for (const [name, { scope: kind }] of Object.entries(memories))
    if (kind === "thread") await memorySpace(store, name, { kind, tenant, thread }).drop();
}

const newOperation = (): { op: string } => ({ op: randomBytes(16).toString("hex") });

export function memoryOf(store: Store, name: string, address: MemoryAddress): ClientMemory {
  const open = (): ReturnType<typeof openMemory> => openMemory(store, name, address);
  return {
    async list() {
      const { space } = await open();
      const byKey = new Map<string, MemoryEntry>();
      for (let after: number | undefined = 0; after !== undefined; ) {
        const { entries, next } = await pageOfMemory(space, after);
        for (const entry of entries) byKey.set(entry.key, entry);
        after = next;
      }
      return [...byKey.values()].sort((one, other) => (one.key < other.key ? -1 : 1));
    },

    get: async (key) => (await (await open()).space.read([idOfKey(key)]))[0],

    async set(key, given, options = {}) {
      const id = idOfKey(key);
      const { expectedVersion } = parse(setOptions, options, "invalid_option", "An option of memory.set");
      const { space, listing, registry } = await open();
      await requireKeys(store, { registry });
      const subject = `The value for the key "${key}" of the memory "${name}"`;
      const draft = { key, value: storable(given, subject, registry.limits), writer: CLIENT, confidence: 1 };
      const problem = problemWith(fromLooseSchema(listing.schema), draft.value);
      if (problem) throw invalid("invalid_value", subject, problem);
      const { done, found } = await space.change(id, newOperation(), async (slot, now) =>
        expectedVersion === undefined || expectedVersion === (slot.record?.version ?? 0)
          ? asValue(draft, slot, now, listing.ttlMs)
          : asLoser(draft, slot, now),
      );
      if (done?.as === "value") return { ok: true, version: done.record?.version ?? 0 };
      return { ok: false, version: found?.version ?? 0, current: found };
    },

    async history(key) {
      const { space } = await open();
      const all: MemoryEntry[] = [];
      for (let from: number | undefined = 0; from !== undefined; ) {
        const { records, next } = await space.log(idOfKey(key), from);
        all.push(...records);
        from = next;
      }
      return all;
    },

    async delete(key) {
      return (await open()).space.delete(idOfKey(key), newOperation());
    },
  };
}
