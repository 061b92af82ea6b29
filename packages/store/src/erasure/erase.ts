// Erasing a tenant. Every step can be repeated, and Redis remembers that it has begun, so anyone can finish it. See erase.lua.
import { setTimeout as sleep } from "node:timers/promises";
import { PurserError } from "@purser/core";
import { scheduleId } from "../fleet/schedules.js";
import { ownerOf } from "../memory/space.js";
import { cancelRun } from "../run/runs.js";
import type { Shard } from "../shard.js";
import { flushTrash } from "../storage/moves.js";
import type { Store } from "../store.js";
import { eraseQueued } from "./notes.js";

const PAGE = 200;
/** Several heartbeats, by which a worker learns that its run has been cancelled, and stops writing to memories. */
const HEARD_MS = 1_000;

export function beingErased(tenant: string | undefined): PurserError {
  return new PurserError(
    "tenant_erasing",
    `The tenant ${JSON.stringify(tenant)} is being erased, so it can start no run. If that was interrupted, erase it again.`,
  );
}

/** Newest first, so that none which is queued gets the place of one that has just been cancelled. True if there were any. */
async function cancelLive(shard: Shard, tenant: string): Promise<boolean> {
  let wasAnyLive = false;
  for (let after: { at: number; id: string } | undefined; ; ) {
    // Unopened, so that one which is forged, or under a lost key, is cancelled too.
    const runs = await shard.raw("listRuns", { tenant, after, count: PAGE });
    const last = runs.at(-1);
    if (!last) return wasAnyLive;
    const live = runs.filter(({ state }) => state !== "ended");
    await Promise.all(live.map(({ runId }) => shard.call("cancel", { id: runId })));
    wasAnyLive ||= live.length > 0;
    after = { at: last.startedAt, id: last.runId };
  }
}

async function eraseOn(store: Store, shard: Shard, tenant: string, isLast: boolean): Promise<void> {
  const args = { tenant, owner: ownerOf(tenant), schedules: scheduleId("", tenant), isLast };
  for (;;) {
    const { hasMore, liveRun } = await shard.commit("eraseTenant", args);
    if (!hasMore) return flushTrash(shard);
    if (!liveRun) continue;
    await cancelRun(store, liveRun).catch((error: PurserError) => {
      if (error.code !== "unknown_run") throw error;
    });
    await shard.finishDeferred();
  }
}

/** Throws, with nothing changed, if this process could not delete what the fleet has in storage. */
async function checkStorage(shard: Shard): Promise<void> {
  const { id, kept, due } = await shard.call("readStorage", {});
  if (id && kept + due.deletions > 0) await shard.storage.verify(id);
}

async function eraseEverywhere(store: Store, tenant: string): Promise<void> {
  for (let count = 0; count < store.count; await store.refresh()) {
    const shards = await store.every(async (shard) => shard);
    count = shards.length;
    for (const shard of shards) await shard.commit("beginErasure", { tenant });
    if ((await store.every((shard) => cancelLive(shard, tenant))).includes(true)) await sleep(HEARD_MS);
    // Shard 0 first, since the others copy its caps.
    for (const shard of shards) await eraseOn(store, shard, tenant, false);
    for (const shard of shards) await shard.read(eraseQueued(shard, tenant));
    // Shard 0 last: its word says that the erasure is over, and the others report to its pools.
    for (const shard of shards.toReversed()) await eraseOn(store, shard, tenant, true);
  }
}

/** Resolves once nothing of the tenant is left in Redis or in storage. It needs every shard. */
export async function eraseTenant(store: Store, tenant: string): Promise<void> {
  await store.every(checkStorage);
  await eraseEverywhere(store, tenant);
}

/** Finishes the erasures that were begun on this shard by a process that has gone silent. */
export async function resumeErasures(store: Store, shard: Shard): Promise<void> {
  for (const tenant of await shard.call("listErasures", {})) {
    await store.every(checkStorage);
    if (await store.home.commit("beginErasure", { tenant, isResumed: true })) await eraseEverywhere(store, tenant);
    else await eraseOn(store, shard, tenant, true);
  }
}
