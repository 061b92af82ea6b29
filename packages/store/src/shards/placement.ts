// Where a run, a thread, a space or an idempotency key lives. Nothing ever moves: what was begun before a growth is looked for
// where it would have been begun then. A shard that has been told of the growth begins nothing by the older count, so
// what is not there once it has been told never will be.
import { randomInt } from "node:crypto";
import type { Shard } from "../shard.js";
import type { Store } from "../store.js";
import { placesOf } from "./layout.js";
import { join } from "./mirror.js";

export interface Place {
  shard: Shard;
  /** The count of shards by which it is to be begun here. Absent if it was found here, and belongs elsewhere by now. */
  shards?: number;
}

type IsThere = (shard: Shard) => Promise<number>;

/** With `toWrite`, it may be begun at the place that is given. */
async function locate(store: Store, name: string, isThere: IsThere, toWrite: boolean): Promise<Place> {
  const { count, layout } = store;
  const [present, ...earlier] = placesOf(name, layout);
  async function open(index: number): Promise<Shard> {
    const shard = await store.shard(index);
    if (toWrite) await join(store, shard);
    return shard;
  }
  const look = async (index: number): Promise<boolean> => {
    const shard = await open(index);
    return (await shard.read(isThere(shard))) > 0;
  };
  // What is on one shard does not depend on another that is down.
  const isUp = earlier.length > 0 && (await store.ifUp(present));
  if (isUp && (await look(present))) return { shard: await open(present), shards: count };
  for (const index of earlier) if (await look(index)) return { shard: await open(index) };
  return { shard: await open(present), shards: count };
}

function locateThread(store: Store, thread: string, toWrite: boolean): Promise<Place> {
  const isThere: IsThere = ({ redis, prefix }) =>
    redis.exists(["", ":runs", ":delayed"].map((part) => `${prefix}thread:${thread}${part}`));
  return locate(store, thread, isThere, toWrite);
}

export function placeThread(store: Store, thread: string): Promise<Place> {
  return locateThread(store, thread, true);
}

/** For reading it, or deleting it. */
export async function shardOfThread(store: Store, thread: string): Promise<Shard> {
  await store.refresh();
  return (await locateThread(store, thread, false)).shard;
}

export function placeKey(store: Store, key: string): Promise<Place> {
  return locate(store, key, ({ redis, prefix }) => redis.hexists(`${prefix}idempotency`, key), true);
}

export function placeSpace(store: Store, space: string): Promise<Place> {
  const isThere: IsThere = ({ redis, prefix }) =>
    redis.exists(["", ":ledger"].map((part) => `${prefix}memory:${space}${part}`));
  return locate(store, space, isThere, true);
}

const turns = new WeakMap<Store, number>();

/** Takes the shards that are up in turn. */
export async function placeAnywhere(store: Store): Promise<Place> {
  for (;;) {
    const index = (turns.get(store) ?? randomInt(store.count)) % store.count;
    turns.set(store, index + 1);
    const shard = await store.ifUp(index);
    if (!shard || (index > 0 && shard.redis.status !== "ready")) continue;
    await join(store, shard);
    return { shard };
  }
}
