// An artifact is put on one shard. A run on another gets a copy, which it keeps as it would the original.
import type { Shard } from "../shard.js";
import { placesOf } from "../shards/layout.js";
import type { Store } from "../store.js";

/** In characters or bytes. A range reads only the chunks that it touches. */
export const CHUNK = 256 * 1024;

/** A copy for a start need only last until that start has kept it. */
const UNCLAIMED_MS = 600_000;

async function has(shard: Shard, key: string): Promise<boolean> {
  return (await shard.read(shard.redis.hexists(`${shard.prefix}artifact:${key}`, "length"))) === 1;
}

/** Where a client puts it. */
export async function shardForArtifact(store: Store, key: string): Promise<Shard> {
  return (await store.ifUp(placesOf(key, store.layout)[0])) ?? store.home;
}

async function findAmongUp(store: Store, key: string): Promise<Shard | undefined> {
  const likely = await shardForArtifact(store, key);
  if ((await store.unlessDown(likely.index, (shard) => has(shard, key)))[0]) return likely;
  return (await store.each(async (shard) => ((await has(shard, key)) ? shard : undefined))).find(Boolean);
}

/** A shard that has all of it. While one is down it is never said to be missing: the caller waits, or gets that error. */
export async function findArtifact(store: Store, key: string): Promise<Shard | undefined> {
  const found = await findAmongUp(store, key);
  if (found) return found;
  for (const index of store.outages.keys()) {
    const shard = await store.shard(index);
    if (await has(shard, key)) return shard;
  }
  return undefined;
}

/** False if the original was deleted on the way. */
export async function copyArtifact(
  from: Shard,
  to: Shard,
  address: { key: string; run?: string; tenant?: string; keptMs?: number },
): Promise<boolean> {
  for (let number = 0; ; number++) {
    const found = await from.call("readArtifact", { key: address.key, number });
    if (!found) return false;
    const length = found.length <= (number + 1) * CHUNK ? found.length : undefined;
    if (
      await to.call("putArtifact", {
        ...address,
        number,
        chunk: JSON.stringify(found.chunk),
        length,
        total: found.length,
      })
    )
      return true;
    if (length !== undefined) number = -1;
  }
}

/** Copies those that a new run names to its shard, where its start can keep them for it. */
export async function gatherArtifacts(store: Store, to: Shard, keys: string[], tenant?: string): Promise<void> {
  if (keys.length === 0) return;
  // A client that has been idle may not know of the shard that has one.
  await store.refresh();
  if (store.count === 1) return;
  const sources = await Promise.all(
    keys.map(async (key) => ((await has(to, key)) ? undefined : findArtifact(store, key))),
  );
  for (const [position, from] of sources.entries())
    if (from) await copyArtifact(from, to, { key: keys[position] as string, tenant, keptMs: UNCLAIMED_MS });
}
