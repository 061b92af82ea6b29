import type { Logger } from "@purser/core/log";
import { Ticker } from "../connection/ticker.js";
import type { Shard } from "../shard.js";
import { Exchange } from "../shards/exchange.js";
import { mirroring } from "../shards/mirror.js";
import type { Store } from "../store.js";

const SWEEP_MS = 250;
const EXAMINE_MS = 1_000;

/** Fires timers, takes turns back from silent workers and finishes deferred work. False if it left some. */
export async function sweep(shard: Shard): Promise<boolean> {
  return shard.call("sweep", {});
}

/** How many instances of each role are waiting for a worker. */
export function countDue({ redis, prefix }: Shard, roles: string[]): Promise<number[]> {
  const sizeOf = (key: string): Promise<number> => redis.zcard(prefix + key);
  return Promise.all(roles.map(async (role) => (await sizeOf(`due:${role}`)) + (await sizeOf(`apart:${role}`))));
}

/** The next batch of the runs that are past retention. One may be half deleted, and so unknown to readers. */
export function listExpired(shard: Shard): Promise<string[]> {
  return shard.call("listExpired", {});
}

/**
 * Deletes one batch of the runs that are past retention, or of `only` those. Those in `putOff` fall due again in an hour.
 * True if there may be more.
 */
export function purge(shard: Shard, only?: string[], putOff?: string[]): Promise<boolean> {
  return shard.call("purge", { only, putOff });
}

/** Pauses a shard's new calls for as long as Redis could lose their records. */
function durabilityDuty(shard: Shard, log: Logger): () => Promise<void> {
  let known: string | undefined;
  return async () => {
    const problem = await shard.durability.examine();
    await shard.call("noteDurability", { problem, keptUntil: shard.durability.keptUntil });
    const where = shard.index > 0 ? ` on shard ${shard.index}` : "";
    if (problem !== known)
      log.warn(
        problem ? `New calls${where} are paused. ${problem}` : `Redis is durable again, and calls${where} go on.`,
      );
    known = problem;
  };
}

/** Keeps every shard up until the returned function is called. Any number of processes may do so at once. */
export async function startUpkeep(store: Store, log: Logger): Promise<() => void> {
  const tickers: Ticker[] = [];
  const exchange = new Exchange(store, log);
  const mirror = mirroring(store, SWEEP_MS);
  const stopServing = await store.serve((shard) => {
    const sweeper = new Ticker(SWEEP_MS, log, () => sweep(shard));
    shard.onSweepDue = (inMs) => sweeper.within(inMs);
    tickers.push(sweeper);
    if (!shard.durability.isOff) {
      const examiner = new Ticker(EXAMINE_MS, log, durabilityDuty(shard, log));
      shard.redis.on("ready", () => examiner.within(0));
      tickers.push(examiner);
    }
    exchange.add(shard);
    if (shard.index > 0) tickers.push(new Ticker(SWEEP_MS, log, () => mirror(shard)));
  });
  return () => {
    stopServing();
    exchange.stop();
    for (const ticker of tickers) ticker.stop();
  };
}

/** Moves the fleet's clock forward, and does all that is then due. For tests. */
export async function advanceClock(store: Store, ms: number): Promise<void> {
  await store.every(({ redis, prefix }) => redis.hincrby(`${prefix}meta`, "clockOffsetMs", ms));
  await store.every((shard) => shard.finishDeferred());
}
