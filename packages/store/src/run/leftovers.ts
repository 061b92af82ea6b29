import { unlessRefused } from "../sealing/errors.js";
import { RunSeal } from "../sealing/run-seal.js";
import type { Shard } from "../shard.js";

/** See leftovers.lua. */
export interface TakenLeftover {
  role: string;
  entry: string;
  now: number;
}

export interface Leftover {
  role: string;
  runId: string;
  leftover: string;
  /** Since its instance ended. */
  ageMs: number;
  /** Until this is called, it is given out again every 30 s. */
  drop(): Promise<void>;
}

/** It waits for replicas, since a failover could otherwise undo the ending, and the instance would want its work. */
export async function takeLeftovers(shard: Shard, roles: string[]): Promise<Leftover[]> {
  const taken = (await shard.commit("takeLeftovers", { roles })) ?? [];
  return taken.flatMap(({ role, entry, now }) => {
    const { runId, leftover, at } = JSON.parse(entry) as { runId: string; leftover: string; at: number };
    const drop = (): Promise<void> => shard.call("dropLeftover", { role, entry });
    const open = (): string => RunSeal.of(shard.keys, runId)?.value({ $: leftover }, "leftover", role) ?? leftover;
    // One that this worker cannot open is left to another, or to expire.
    return unlessRefused(
      () => [{ role, runId, leftover: open(), ageMs: now - at, drop }],
      () => [],
    );
  });
}
