// Writes ended runs straight into Redis, as the stubs that they are once they have moved to storage, but with no index.
import { readFileSync } from "node:fs";
import type { Shard } from "@purser/store/shard";

export interface Seed {
  id: string;
  role: string;
  tenant?: string;
  thread?: string;
  stopReason: string;
  startedAt: number;
  tookMs: number;
  nanoUsd: number;
}

const SCRIPT = `
local Stubs = (function() ${readFileSync(new URL("../../packages/store/lua/run/stubs.lua", import.meta.url))} end)()
local prefix = KEYS[1]
for _, seed in ipairs(cjson.decode(ARGV[1])) do
  local endedAt, spent = seed.startedAt + seed.tookMs, { usd = seed.nanoUsd > 0 and seed.nanoUsd or nil, tokens = 1000 }
  local node = { index = 0, closed = true, revision = 9, limit = { tokens = 200000 }, spent = spent, held = {}, carved = {}, overrun = {} }
  redis.call("HSET", prefix .. "stubs", seed.id, Stubs.pack({
    id = seed.id, tenant = seed.tenant, threadName = seed.thread, startedAt = seed.startedAt, endedAt = endedAt,
    stopReason = seed.stopReason, agents = 1, seq = 2,
    moved = { draft = 1, sum = seed.id, outline = { role = seed.role, deadline = seed.startedAt + 3600000, node = node } },
  }))
  redis.call("ZADD", prefix .. "runs", seed.startedAt, seed.id)
  redis.call("ZADD", prefix .. "ended", endedAt, seed.id)
  if seed.tenant then redis.call("ZADD", prefix .. "tenant:" .. redis.sha1hex(seed.tenant) .. ":runs", seed.startedAt, seed.id) end
end
redis.call("HSET", prefix .. "meta", "format", 2)`;

export async function seedRuns({ redis, prefix }: Shard, seeds: Seed[]): Promise<void> {
  await redis.eval(SCRIPT, 1, prefix, JSON.stringify(seeds));
}

/** Sweeps, as workers do, until the shard's index has every run. */
export async function backfill(shard: Shard): Promise<void> {
  const runs = await shard.redis.zcard(`${shard.prefix}runs`);
  for (let swept = 0; swept <= runs / 10 + 20; swept += 20) {
    if ((await shard.call("readIndex", { from: 0, to: 0 })).isComplete) return;
    await Promise.all(Array.from({ length: 20 }, () => shard.call("sweep", {})));
  }
  throw new Error("The index is still not complete.");
}
