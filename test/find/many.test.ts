import { randomUUID } from "node:crypto";
import { findRuns } from "@purser/store/find/find";
import { readTrends } from "@purser/store/find/trends";
import { grow } from "@purser/store/shards/growth";
import { newRunId } from "@purser/store/shards/layout";
import { Store } from "@purser/store/store";
import type { RunFilter } from "purser/client";
import { expect, onTestFinished, test } from "vitest";
import { quantile, seeded } from "../bench/figures.js";
import { collect } from "../support/eventually.js";
import { backfill, type Seed, seedRuns } from "./seed.js";

const HOUR_MS = 3_600_000;
const random = seeded("many runs");
const pick = <Item>(...items: Item[]): Item => items[Math.floor(random() ** 3 * items.length)];

function isMatch(seed: Seed, { since = 0, until = Infinity, minUsd = 0, maxUsd = Infinity, id = "", ...names }) {
  const usd = seed.nanoUsd / 1e9;
  const isInRange = seed.startedAt >= since && seed.startedAt < until && usd >= minUsd && usd <= maxUsd;
  return isInRange && seed.id.startsWith(id) && Object.entries(names).every(([name, value]) => seed[name] === value);
}

test("among thousands of runs on two shards, each filter finds just its runs in order, and the charts add up", async () => {
  const store = await Store.open({ fleet: `find-${randomUUID()}`, redisUrl: process.env.PURSER_TEST_REDIS_URL });
  onTestFinished(() => store.close());
  await grow(store, 2);
  const now = Date.now();
  const seedsOn = (shard: number, count: number): Seed[] =>
    Array.from({ length: count }, () => ({
      id: newRunId(shard),
      role: pick("desk", "clerk", "audit"),
      tenant: pick("acme", undefined, "bolt", `rare ${Math.floor(random() * 50)}`),
      thread: pick(undefined, "main", `thread ${Math.floor(random() * 99)}`),
      stopReason: pick("done", "failed", "cancelled", "deadline"),
      // Several start in each millisecond that is used, so pages end among ties.
      startedAt: now - 40_000 * Math.floor(random() * 1_500),
      tookMs: Math.floor(50_000 * random() ** 2),
      nanoUsd: pick(10_000_000, 0, 70_000_000, Math.floor(random() * 1e9)),
    }));
  // The second lot of shard 0 covers the same hours as the first, so its blocks overlap, as after the clock has gone back.
  const lots = [seedsOn(0, 4_300), seedsOn(1, 900), seedsOn(0, 900)];
  const all = lots.flat().sort((one, other) => other.startedAt - one.startedAt || (other.id > one.id ? 1 : -1));
  const middle = all[3_000].startedAt;
  const filters: RunFilter[] = [
    { role: "audit", stopReason: "deadline" },
    { tenant: "acme", role: "clerk", stopReason: "failed", since: middle },
    { tenant: "rare 7" },
    { tenant: "rare 7", stopReason: "done" },
    { thread: "thread 5" },
    { thread: "main", tenant: "bolt", until: middle },
    { minUsd: 0.07, maxUsd: 0.07, role: "audit" },
    { minUsd: 0.9 },
    { maxUsd: 0, stopReason: "cancelled" },
    { since: middle, until: middle + 1 },
    { since: middle, until: middle + 40_000, role: "desk" },
    { id: all[99].id },
    { id: all[4_000].id.slice(0, 9) },
    { id: "fe" },
  ];
  const idsOf = async (filter: RunFilter, expected?: number) =>
    (await collect(findRuns(store, filter, { expected }))).map(({ runId }) => runId);
  const wanted = (filter: RunFilter) => all.filter((seed) => isMatch(seed, filter)).map(({ id }) => id);
  const span = { stepMs: 6 * HOUR_MS, steps: 5, zoneHours: -5 };

  await Promise.all([0, 1].map(async (index) => seedRuns(await store.shard(index), lots[index])));
  await store.every(backfill);
  await seedRuns(store.home, lots[2]);
  expect(await idsOf(filters[0]), "while some have no row").toEqual(wanted(filters[0]));
  expect((await readTrends(store, span, {})).isPartial).toBe(true);
  await backfill(store.home);

  for (const filter of filters) {
    expect(wanted(filter).length, JSON.stringify(filter)).toBeGreaterThan(0);
    expect(await idsOf(filter, 7), JSON.stringify(filter)).toEqual(wanted(filter));
  }
  expect(await idsOf({ state: "live" })).toEqual([]);
  expect(await idsOf({ role: "nobody" })).toEqual([]);

  const recent = await readTrends(store, { stepMs: HOUR_MS / 4, steps: 24, zoneHours: 0 }, { tenant: "acme" });
  for (const { at, runs } of recent.steps)
    expect(runs).toBe(wanted({ tenant: "acme", since: at, until: at + HOUR_MS / 4 }).length);
  expect(await store.home.redis.pttl(`${store.home.prefix}tallies:${Math.floor(now / HOUR_MS) - 1}`)).toBeGreaterThan(
    6 * HOUR_MS,
  );

  for (const whose of [{}, { tenant: "bolt" }, { tenant: "acme", role: "clerk" }]) {
    const { steps, total, roles, isPartial } = await readTrends(store, span, whose);
    const own = all.filter((seed) => isMatch(seed, whose));
    expect([isPartial, total.runs]).toEqual([false, own.length]);
    for (const { role, runs } of roles) expect(runs).toBe(wanted({ ...whose, role }).length);
    for (const { at, endings } of steps) {
      expect((at - 5 * HOUR_MS) % span.stepMs).toBe(0);
      expect(endings.failed ?? 0).toBe(
        wanted({ ...whose, stopReason: "failed", since: at, until: at + span.stepMs }).length,
      );
    }
    expect(total.usd).toBe(own.reduce((sum, { nanoUsd }) => sum + nanoUsd, 0) / 1e9);
    const times = own.map(({ tookMs }) => tookMs);
    expect(total.medianMs / quantile(times, 0.5)).toBeCloseTo(1, 0.5);
    expect(total.p95Ms / quantile(times, 0.95)).toBeCloseTo(1, 0.5);
  }
});
