import { setTimeout as sleep } from "node:timers/promises";
import { type Circle, digest, PurserError } from "@purser/core";
import type { JsonText } from "../agent/steps.js";
import type { Args, Reply, SpaceTransition } from "../protocol.js";
import type { Moved } from "../run/start.js";
import { placeSpace } from "../shards/placement.js";
import type { Store } from "../store.js";

/** Every worker that searches a space holds an index of all of it. */
export const MAX_ENTRIES = 200_000;
const MAX_BACKOFF_MS = 50;

/** Names one intended write, which is made once however often it is asked for. `deadline` is that of its run. */
export interface Operation {
  op: string;
  deadline?: number;
}

/** `version` is the last that was given out, even if the key has no value now. */
export interface Slot<Stored> {
  version: number;
  record?: Stored;
  /** Why its record could not be opened. */
  refusal?: PurserError;
}

export interface Slots<Stored> {
  now: number;
  slots: Slot<Stored>[];
  done?: Changed<Stored>["done"];
}

export type Write<Stored> =
  | { as: "value"; record: Stored; expiresAt?: number; vector?: string }
  | { as: "loser"; record: Stored }
  | { as: "deletion"; record?: undefined };

export interface SpaceWrite extends Operation {
  id: string;
  owner: string;
  version: number;
  wasLive: boolean;
  most: number;
  as: Write<unknown>["as"];
  record?: JsonText;
  expiresAt?: number;
  vector?: JsonText;
}

export interface Changed<Stored> {
  /** Absent if nothing was to be written. It has no `record` if that has been deleted since. */
  done?: { as: Write<Stored>["as"]; record?: Stored };
  /** The value that was found. */
  found?: Stored;
}

export interface Change<Stored> {
  id: string;
  seq: number;
  record?: Stored;
  vector?: string;
}

export interface Feed<Stored> {
  now: number;
  /** It differs once the space has been dropped. */
  born: number;
  changes: Change<Stored>[];
  hasMore: boolean;
}

/** What to write to a key, given how it stands. It is asked again whenever another writer gets in first. One that `isBlind` needs no record. */
export type Decide<Stored> = (slot: Slot<Stored>, now: number) => Promise<Write<Stored> | undefined>;

export const ownerOf = (tenant: string | undefined): string => (tenant === undefined ? "" : digest(tenant));

/** A process's writes to one key take turns, so only processes can get in each other's way. */
const turns = new Map<string, Promise<unknown>>();

/** One scope of a memory or a cache. Its keys are known by ids, which are hashes. See spaces.lua. */
export class Space<Stored> {
  readonly id: string;

  /** With `isDry`, it works out each write and makes none. */
  constructor(
    readonly store: Store,
    name: readonly string[],
    private readonly circle: Circle,
    readonly isDry = false,
  ) {
    const { kind, tenant, thread, key } = circle;
    this.id = digest([name, kind, tenant, thread, key]);
  }

  /** With `commit`, it gives nothing that a failover could take back. */
  async ask<Name extends SpaceTransition>(
    transition: Name,
    args: Omit<Args<Name>, "space">,
    send: "call" | "commit" = "call",
  ): Promise<Exclude<Reply<Name>, Moved>> {
    for (;;) {
      const { shard, shards } = await placeSpace(this.store, this.id);
      const reply = await shard[send](transition, { ...args, space: this.id, shards } as Args<Name>);
      if (Object(reply).status !== "moved") return reply as Exclude<Reply<Name>, Moved>;
      await this.store.refresh();
    }
  }

  async read(ids: string[], send?: "commit"): Promise<(Stored | undefined)[]> {
    const { slots } = (await this.ask("readMemory", { ids }, send)) as Slots<Stored>;
    const { refusal } = slots.find((slot) => slot.refusal) ?? {};
    if (refusal) throw refusal;
    return slots.map(({ record }) => record);
  }

  /** For a search: a forged record counts as none. */
  async readAny(ids: string[]): Promise<(Stored | undefined)[]> {
    const { slots } = (await this.ask("readMemory", { ids })) as Slots<Stored>;
    const { refusal } = slots.find((slot) => slot.refusal?.code === "unknown_key") ?? {};
    if (refusal) throw refusal;
    return slots.map(({ record }) => record);
  }

  /** Reads a key and writes to it, with no other write between. */
  change(id: string, operation: Operation, decide: Decide<Stored>, signal?: AbortSignal): Promise<Changed<Stored>> {
    const name = `${this.store.fleet} ${this.id} ${id}`;
    const changing = (turns.get(name) ?? Promise.resolve()).then(() => this.changeNow(id, operation, decide, signal));
    const over: Promise<unknown> = changing.catch(() => {}).then(() => turns.get(name) === over && turns.delete(name));
    turns.set(name, over);
    return changing;
  }

  private async changeNow(
    id: string,
    operation: Operation,
    decide: Decide<Stored>,
    signal: AbortSignal | undefined,
  ): Promise<Changed<Stored>> {
    for (let attempt = 0; ; attempt++) {
      const { now, slots, done } = (await this.ask(
        "readMemory",
        { ids: [id], op: operation.op },
        "commit",
      )) as Slots<Stored>;
      const [slot] = slots as [Slot<Stored>];
      const found = slot.record;
      if (slot.refusal && !done && !("isBlind" in decide)) throw slot.refusal;
      const write = done ? undefined : await decide({ ...slot, record: structuredClone(found) }, now);
      if (!write || this.isDry) return { done: done ?? write, found };
      signal?.throwIfAborted();
      const { status } = await this.ask(
        "writeMemory",
        {
          ...operation,
          ...write,
          id,
          owner: ownerOf(this.circle.tenant),
          version: slot.version,
          wasLive: (found ?? slot.refusal) !== undefined,
          most: MAX_ENTRIES,
          record: JSON.stringify(write.record),
          vector: JSON.stringify(write.as === "value" ? write.vector : undefined),
        },
        "commit",
      );
      if (status === "done") return { done: write, found };
      if (status === "full") {
        const message = `This scope of the memory has ${MAX_ENTRIES} entries, which is the limit. Delete some, give it a ttlMs, or narrow its scope.`;
        throw new PurserError("memory_full", message, { stopReason: "limit_reached" });
      }
      await sleep(Math.random() * Math.min(2 ** attempt, MAX_BACKOFF_MS));
    }
  }

  /** False if there was nothing to delete. A key with no value may still have writes that lost. */
  async delete(id: string, operation: Operation, signal?: AbortSignal): Promise<boolean> {
    const decide: Decide<Stored> = async ({ record, refusal }) =>
      record || refusal || (await this.log(id, 0)).records.length > 0 ? { as: "deletion" } : undefined;
    const { done } = await this.change(id, operation, Object.assign(decide, { isBlind: true }), signal);
    return done !== undefined;
  }

  async attach(vectors: { id: string; version: number; vector: string }[]): Promise<void> {
    const encoded = vectors.map((one) => ({ ...one, vector: JSON.stringify(one.vector) }));
    if (!this.isDry) await this.ask("attachVectors", { vectors: encoded });
  }

  log(id: string, from: number): Promise<{ records: Stored[]; start: number; next?: number }> {
    return this.ask("readMemoryLog", { id, from }) as Promise<{ records: Stored[]; start: number }>;
  }

  feed(after: number, options: { count?: number; withVectors?: boolean } = {}): Promise<Feed<Stored>> {
    return this.ask("readMemoryFeed", { after, ...options }) as Promise<Feed<Stored>>;
  }

  async drop(): Promise<void> {
    while ((await this.ask("dropMemory", {}, "commit")).hasMore);
  }
}
