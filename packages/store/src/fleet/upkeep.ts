import type { Logger } from "@purser/core/log";
import { Ticker } from "../connection/ticker.js";
import type { Store } from "../store.js";

const SWEEP_MS = 250;
const EXAMINE_MS = 1_000;

/** Fires timers, takes turns back from silent workers and finishes deferred work. False if it left some. */
export async function sweep(store: Store): Promise<boolean> {
  return store.call("sweep", {});
}

/** How many instances of each role are waiting for a worker. */
export function countDue(store: Store, roles: string[]): Promise<number[]> {
  const sizeOf = (key: string): Promise<number> => store.redis.zcard(store.prefix + key);
  return Promise.all(roles.map(async (role) => (await sizeOf(`due:${role}`)) + (await sizeOf(`apart:${role}`))));
}

/** The next batch of the runs that are past retention. One may be half deleted, and so unknown to readers. */
export function listExpired(store: Store): Promise<string[]> {
  return store.call("listExpired", {});
}

/** Deletes one batch of the runs that are past retention, or of `only` those. True if there may be more. */
export function purge(store: Store, only?: string[]): Promise<boolean> {
  return store.call("purge", { only });
}

/** Pauses new calls for as long as Redis could lose their records. */
function durabilityDuty(store: Store, log: Logger): () => Promise<void> {
  let known: string | undefined;
  return async () => {
    const problem = await store.durability.examine();
    await store.call("noteDurability", { problem, keptUntil: store.durability.keptUntil });
    if (problem !== known)
      log.warn(problem ? `New calls are paused. ${problem}` : "Redis is durable again, and calls go on.");
    known = problem;
  };
}

/** Sweeps until the returned function is called. Any number of processes may do so at once. */
export function startUpkeep(store: Store, log: Logger): () => void {
  const sweeper = new Ticker(SWEEP_MS, log, () => sweep(store));
  store.onSweepDue = (inMs) => sweeper.within(inMs);
  const examiner = store.durability.isOff ? undefined : new Ticker(EXAMINE_MS, log, durabilityDuty(store, log));
  store.redis.on("ready", () => examiner?.within(0));
  return () => {
    sweeper.stop();
    examiner?.stop();
  };
}

/** Moves the fleet's clock forward, and does all that is then due. For tests. */
export async function advanceClock(store: Store, ms: number): Promise<void> {
  await store.redis.hincrby(`${store.prefix}meta`, "clockOffsetMs", ms);
  await store.finishDeferred();
}
