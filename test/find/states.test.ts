import { tagOf } from "@purser/store/find/columns";
import { readTrends } from "@purser/store/find/trends";
import { readCounts } from "@purser/store/fleet/stats";
import { defineAgent } from "purser";
import type { RunFilter } from "purser/client";
import { describe, expect } from "vitest";
import { cool, dump, HOUR_MS, test as plainTest, sealedTest, settleStorage, traces } from "../storage/helpers.js";
import { collect, eventually } from "../support/eventually.js";
import type { Rig } from "../support/rig.js";

const desk = defineAgent({
  role: "desk",
  async run(ctx, { usd, next }: { usd: number; next?: string }) {
    await ctx.step("pay", () => null, { cost: { usd } });
    if (next === "wait") await ctx.sleep(1_000 * HOUR_MS);
    if (next === "fail") throw new Error("No.");
  },
});
const idle = defineAgent({ role: "idle", run: async () => null });

/** With few runs they are simply all read, so these make sure that it is the index that answers. */
function crowd({ client, store }: Rig): Promise<unknown> {
  const later = { tenant: "acme", at: Date.now() + 2_000 * HOUR_MS };
  return Promise.all(
    Array.from({ length: store.count > 1 ? 260 * store.count : 201 }, () => client.start("idle", null, later)),
  );
}

const idsOf = async ({ client }: Rig, filter: RunFilter) =>
  (await collect(client.runs(filter))).map(({ runId }) => runId);
const totalOf = async ({ store }: Rig, tenant?: string) =>
  (await readTrends(store, { stepMs: HOUR_MS, steps: 24, zoneHours: 0 }, { tenant })).total;

describe.each([
  ["plain", plainTest],
  ["sealed", sealedTest],
])("in a %s fleet", (kind, test) => {
  test("a run is found as it changes state, spends and moves to storage, and leaves nothing once it is gone", async ({
    rig,
  }) => {
    const { client, store } = rig;
    const start = (input, options = {}) =>
      client.start("desk", input, { budget: { usd: 9 }, timeoutMs: 3_000 * HOUR_MS, tenant: "acme", ...options });
    const finds = (filter: RunFilter) => eventually(() => idsOf(rig, { role: "desk", ...filter }));
    await crowd(rig);
    const waiting = await start({ usd: 2, next: "wait" }, { thread: "a private matter" });
    await finds({ state: "queued" }).toEqual([waiting.id]);

    await store.home.redis.set(`${store.home.prefix}kill:role:desk`, 1);
    await rig.localWorker([desk, idle], { retentionMs: 5 * HOUR_MS });
    await finds({ state: "paused" }).toEqual([waiting.id]);
    await store.home.redis.del(`${store.home.prefix}kill:role:desk`);
    await finds({ state: "running", minUsd: 2, tenant: "acme" }).toEqual([waiting.id]);
    await finds({ state: "live", thread: "a private matter" }).toEqual([waiting.id]);
    const { redis, prefix } = await store.shardOf(waiting.id);
    const tags = await redis.getBuffer(`${prefix}index:0:thread`);
    expect(tags.readUInt32BE(tags.length - 4) === tagOf("a private matter"), "a guess at its thread's name fits").toBe(
      kind === "plain",
    );
    await waiting.cancel();

    const [failed, done] = [await start({ usd: 0.07, next: "fail" }), await start({ usd: 1 }, { tenant: "bolt" })];
    await Promise.all([failed.result(), done.result()]);
    for (const isMoved of [false, true]) {
      if (isMoved) await cool(rig);
      await finds({ stopReason: "cancelled", thread: "a private matter" }).toEqual([waiting.id]);
      await finds({ stopReason: "failed", maxUsd: 0.07, id: failed.id }).toEqual([failed.id]);
      await finds({ state: "ended", minUsd: 0.5, maxUsd: 1.5 }).toEqual([done.id]);
      expect(await totalOf(rig)).toMatchObject({ usd: 3.07, endings: { done: 1, failed: 1, cancelled: 1 } });
      expect(await totalOf(rig, "bolt")).toMatchObject({ usd: 1, runs: 1 });
    }
    if (kind === "sealed") expect(await traces(store, "private matter")).toEqual([]);

    await failed.delete();
    await finds({ stopReason: "failed" }).toEqual([]);
    expect(await totalOf(rig)).toMatchObject({ usd: 3, runs: 2 });
    await client.tenant("acme").erase();
    expect(await idsOf(rig, {})).toEqual([done.id]);
    expect(await totalOf(rig)).toMatchObject({ usd: 1, runs: 1 });
    await rig.moveClock(5 * HOUR_MS);
    await settleStorage(store);
    expect(Object.keys(await dump(store)).filter((key) => /index|tallies/.test(key))).toEqual([]);
    expect((await readCounts(store)).kept.filter(({ value }) => value !== 0)).toEqual([]);
  });
});

plainTest("a run whose keys were deleted by hand loses its row", async ({ rig }) => {
  const run = await rig.client.start("idle", null);
  const { redis, prefix } = await rig.store.shardOf(run.id);
  await redis.del(`${prefix}run:${run.id}`);
  expect(await idsOf(rig, { role: "idle" })).toEqual([]);
  expect(await redis.keys(`${prefix}index*`)).toEqual([]);
  await redis.del(`${prefix}faults`);
});

plainTest.for([
  [{ since: 1_800_000_000 }, "this may be seconds"],
  [{ since: new Date(2e12), until: new Date(1e12) }, "`since` is later than `until`"],
  [{ minUsd: 2, maxUsd: 1 }, "the least cost is more than the most"],
  [{ stopReason: "fail" }, '"failed"'],
  [{ id: "XYZ" }, "the start of one"],
  [{ status: "ended" }, "status"],
])("the filter %j is refused", async ([filter, why], { rig }) => {
  await expect(idsOf(rig, filter as RunFilter)).rejects.toMatchObject({
    code: "invalid_option",
    message: expect.stringContaining(why as string),
  });
});
