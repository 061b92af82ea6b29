import { type Amounts, type Balances, DIMENSIONS, toBalances } from "@purser/core";
import type { Reply } from "../protocol.js";
import type { Store } from "../store.js";

/** In turns. A dead worker's are `running` until its lease ends, and `due` after. */
export interface Depth {
  role: string;
  due: number;
  running: number;
}

export async function readDepths(store: Store, roles: string[]): Promise<Depth[]> {
  const depths = await store.call("readDepths", { roles });
  return depths.map((depth, index) => ({ ...depth, role: roles[index] as string }));
}

/** The labels of each of the fleet's counts. They only rise. Money is in nano-dollars. */
const LABELS = {
  spent: ["role", "dimension"],
  /** Where true usage came in under an estimate. */
  refunded: ["role", "dimension"],
  /** As providers reported it: `input` (the cache included), `output`, `cacheRead` and `cacheWrite`. */
  usage: ["role", "type"],
  runs: ["role", "stopReason"],
  agents: ["role", "stopReason"],
  verdicts: ["rung", "outcome"],
} as const;

export type Counts = {
  [Name in keyof typeof LABELS]: (Record<(typeof LABELS)[Name][number], string> & { value: number })[];
};

export async function readCounts(store: Store): Promise<Counts> {
  const rows = Object.entries(await store.redis.hgetall(`${store.prefix}stats`)).map(([field, value]) => ({
    words: field.split(" "),
    value: Number(value),
  }));
  const counts = Object.entries(LABELS).map(([name, [first, second]]) => [
    name,
    rows
      .filter(({ words }) => words[0] === name)
      .map(({ words, value }) => ({ [first]: words[1], [second]: words[2], value })),
  ]);
  return Object.fromEntries(counts);
}

/** How many runs have not ended, how many questions wait for a person, and how many instances are parked. */
export async function readTotals({ redis, prefix }: Store): Promise<Record<"live" | "approvals" | "parked", number>> {
  const sizeOf = (key: string): Promise<number> => redis.zcard(prefix + key);
  const [live, approvals, parked] = await Promise.all([sizeOf("live"), sizeOf("approvals"), sizeOf("parked")]);
  return { live, approvals, parked };
}

/** Why new calls are paused, if Redis could lose their records; and when it was last found to have lost writes. */
export async function readDurability({ redis, prefix }: Store): Promise<{ problem?: string; rewoundAt?: number }> {
  const [problem, rewoundAt] = await Promise.all([
    redis.get(`${prefix}undurable`),
    redis.hget(`${prefix}eras`, "rewoundAt"),
  ]);
  return { problem: problem ?? undefined, rewoundAt: Number(rewoundAt) || undefined };
}

/** How many of the runs that have not ended started before this time. */
export function countLiveBefore({ redis, prefix }: Store, at: number): Promise<number> {
  return redis.zcount(`${prefix}live`, 0, `(${at}`);
}

/** Resolves once Redis has answered. It names a key, so that in a cluster the fleet's own shard is asked. */
export async function ping({ redis, prefix }: Store): Promise<true> {
  await redis.exists(`${prefix}meta`);
  return true;
}

/** This day's and month's spend of a tenant, or of the fleet, against its caps. It is counted only under `caps`. */
export async function readSpend(store: Store, tenant?: string): Promise<Record<"day" | "month", Balances>> {
  const { day, month } = await store.call("readSpend", { tenant });
  const balancesOf = (use: Reply<"readSpend">["day"]): Balances => {
    const remaining: Amounts = {};
    for (const dimension of DIMENSIONS) {
      const { [dimension]: limit } = use.limit;
      if (limit !== undefined)
        remaining[dimension] = Math.max(0, limit - (use.spent[dimension] ?? 0) - (use.held[dimension] ?? 0));
    }
    return toBalances({ ...use, remaining });
  };
  return { day: balancesOf(day), month: balancesOf(month) };
}
