import { setImmediate } from "node:timers/promises";
import { readSpend } from "@purser/store/fleet/stats";
import { grow } from "@purser/store/shards/growth";
import { shardIndexOf } from "@purser/store/shards/layout";
import { defineAgent, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { exchangeSlices } from "../support/shards.js";
import { outputOf } from "../support/team.js";
import { crowd, startOn, times, useCluster } from "./helpers.js";

const open = useCluster();
const DAY_MS = 86_400_000;

/** A call holds 100 tokens and costs 60. `bills` has what the provider took, by prompt. */
function buyers(entry = {}, answer = (_prompt) => setImmediate()) {
  const [bills, calls] = [{}, crowd()];
  const model = scriptedModel(({ messages: [{ content }] }) =>
    calls.during(async () => {
      bills[content] = (bills[content] ?? 0) + 60;
      await answer(content);
      return { text: "ok", usage: { input: 50, output: 10 } };
    }),
  );
  const models = { small: { model, countInputTokens: () => 50, maxOutputTokens: 50, ...entry } };
  const agents = [defineAgent({ role: "buyer", model: "small", concurrency: 64 })];
  const total = () => Object.values(bills).reduce((sum, tokens) => sum + tokens, 0);
  return { agents, models, bills, calls, total };
}

const endingOf = async (run) => {
  const { error, stopReason } = await (await run).result();
  return error?.cap ?? stopReason;
};

test("1,000 racing runs pass neither the fleet's cap nor a tenant's, and use all of each", async () => {
  const [rig, { agents, models, bills, total }] = [await open(), buyers()];
  const caps = { fleet: { day: { tokens: 30_000 } }, tenants: { small: { month: { tokens: 3_000 } } } };
  await times(2, () => rig.localWorker(agents, { models, caps, cache: true }));
  const tenants = ["small", "a", "b"];
  const runs = await times(1_000, (index) =>
    rig.client.start("buyer", tenants[index % 3], { tenant: tenants[index % 3] }),
  );
  const endings = await Promise.all(runs.map(endingOf));

  expect(new Set(runs.map(({ id }) => shardIndexOf(id))).size).toBe(4);
  expect(new Set(endings)).toEqual(new Set(["done", "fleet_day", "tenant_month"]));
  // The last call that fits is the one whose hold of 100 does.
  expect([bills.small, total()]).toEqual([2_940, 29_940]);
  expect((await readSpend(rig.store)).day.tokens).toMatchObject({ spent: 29_940, held: 0 });
});

test("one busy shard spends all of a cap, though the others had taken slices of it", async () => {
  const [rig, { agents, models, total }] = [await open(), buyers()];
  await rig.localWorker(agents, { models, caps: { fleet: { day: { tokens: 12_000 } } } });
  await times(3, (shard) => endingOf(startOn(rig, shard, "buyer", "first")));
  await times(250, () => endingOf(startOn(rig, 3, "buyer", "busy")));

  expect(total()).toBe(11_940);
});

test("what was spent and held before the fleet grew still counts", async () => {
  const release = gate();
  const [rig, { agents, models, bills }] = [await open(1), buyers({}, (prompt) => prompt === "slow" && release.opened)];
  await rig.localWorker(agents, { models, caps: { fleet: { day: { tokens: 250 } } } });
  expect(await endingOf(rig.client.start("buyer", "early"))).toBe("done");
  const slow = await rig.client.start("buyer", "slow");
  await eventually(() => bills.slow).toBe(60);
  await grow(rig.store, 4);
  const late = await startOn(rig, 2, "buyer", "late");
  const { redis, prefix } = rig.store.home;
  await eventually(() => redis.exists(`${prefix}pool:spend `)).toBe(1);
  await rig.heartbeats();
  expect(bills.late).toBeUndefined();
  release.open();

  expect([await endingOf(slow), await endingOf(late)]).toEqual(["done", "done"]);
  expect(await endingOf(startOn(rig, 1, "buyer", "over"))).toBe("fleet_day");
});

test("a hold that is settled after midnight counts against the new day on every shard", async () => {
  const release = gate();
  const [rig, { agents, models, bills }] = [await open(), buyers({}, (prompt) => prompt === "slow" && release.opened)];
  await rig.localWorker(agents, { models, caps: { fleet: { day: { tokens: 150 } } } });
  const slow = await startOn(rig, 1, "buyer", "slow", { timeoutMs: 3 * DAY_MS });
  await eventually(() => bills.slow).toBe(60);
  await rig.advanceClock(DAY_MS);
  const next = await startOn(rig, 2, "buyer", "next");
  await rig.waiting(next, "buyer");
  release.open();

  expect([await endingOf(slow), await endingOf(next)]).toEqual(["done", "fleet_day"]);
});

test("a cap that is lowered binds a shard that had a slice of the old one", async () => {
  const [rig, { agents, models }] = [await open(), buyers()];
  const stop = await rig.localWorker(agents, { models, caps: { fleet: { day: { tokens: 100_000 } } } });
  await times(2, (shard) => endingOf(startOn(rig, shard + 1, "buyer", "early")));
  await rig.localWorker(agents, { models, caps: { fleet: { day: { tokens: 220 } } } });
  await stop();
  const endings = await times(2, (shard) => endingOf(startOn(rig, shard + 1, "buyer", "late")));

  expect(endings.sort()).toEqual(["done", "fleet_day"]);
});

test("a tenant's runs cap holds across shards, and places go in the order of the starts", async () => {
  const rig = await open();
  const [working, order, release] = [crowd(), [], gate()];
  const work = defineTool({ name: "work", run: (index) => working.during(() => order.push(index) && release.opened) });
  const agents = [defineAgent({ role: "job", tools: [work], run: (ctx, index) => ctx.call(work, index) })];
  await rig.localWorker(agents, { caps: { eachTenant: { runs: 1 } } });
  const runs = [await startOn(rig, 1, "job", 0, { tenant: "a" })];
  await eventually(() => order).toEqual([0]);
  for (const shard of [2, 1, 1, 3, 0, 1]) runs.push(await startOn(rig, shard, "job", runs.length, { tenant: "a" }));
  const { redis, prefix } = rig.store.home;
  const waiters =
    '#!lua\nlocal n = 0 for _, part in pairs(cmsgpack.unpack(redis.call("GET", KEYS[1])).parts) do n = n + #part.wants end return n';
  await eventually(() => redis.eval(waiters, 1, `${prefix}pool:runs a`)).toBe(6);
  release.open();
  await Promise.all(runs.map(endingOf));

  expect([working.most, order]).toEqual([1, [0, 1, 2, 3, 4, 5, 6]]);
});

test("a place that comes free during an exchange goes to the run that has waited longest", async () => {
  const rig = await open();
  const { store } = rig;
  const agents = [defineAgent({ role: "job", run: () => "done" })];
  // With the worker gone, only this test carries exchanges.
  await (await rig.localWorker(agents, { caps: { eachTenant: { runs: 1 } } }))();
  const runs = [];
  for (const index of [1, 2, 1]) {
    runs.push(await startOn(rig, index, "job", null, { tenant: "a" }));
    await exchangeSlices(store);
    await rig.moveClock(10);
  }
  const shard = await store.shard(1);
  const reports = await shard.call("reportSlices", { recalled: ["runs a"] });
  await runs[0].cancel();
  await shard.call("acceptSlices", await store.home.call("lendSlices", { shard: 1, reports }));

  const working = async () => {
    await exchangeSlices(store);
    const sets = await store.every(async ({ redis, prefix }) =>
      Promise.all((await redis.keys(`${prefix}tenant:*:working`)).map((key) => redis.smembers(key))),
    );
    return sets.flat(2);
  };
  await eventually(working).toHaveLength(1);
  expect(await working()).toEqual([runs[1].id]);
});

test("a run that queues behind a long wait on another shard is given as long", async () => {
  const rig = await open();
  const agents = [defineAgent({ role: "job", run: (ctx, ms) => ctx.sleep(ms) })];
  await rig.localWorker(agents, { caps: { eachTenant: { runs: 1 } } });
  const long = await startOn(rig, 1, "job", 30 * DAY_MS, { tenant: "a" });
  await rig.waiting(long, "job");
  const queued = await startOn(rig, 2, "job", 0, { tenant: "a" });
  await eventually(async () => (await queued.status()).deadline).toBeGreaterThan(Date.now() + 30 * DAY_MS);
  await rig.advanceClock(30 * DAY_MS);

  expect([await endingOf(long), await endingOf(queued)]).toEqual(["done", "done"]);
});

test("a model's concurrency is for all shards together, and one shard can have all of it", async () => {
  let release = gate();
  const { agents, models, calls } = buyers({ rateLimit: { concurrency: 6 } }, () => release.opened);
  const rig = await open();
  await rig.localWorker(agents, { models });
  for (const shardOf of [(index) => index % 4, () => 2]) {
    release = gate();
    const runs = await times(40, (index) => startOn(rig, shardOf(index), "buyer", "go"));
    await eventually(() => calls.now).toBe(6);
    release.open();
    expect(new Set(await Promise.all(runs.map(outputOf)))).toEqual(new Set(["ok"]));
  }
  expect(calls.most).toBe(6);
});

test("a model's requests a minute are for all shards together", async () => {
  const [rig, { agents, models, total }] = [await open(), buyers({ rateLimit: { requestsPerMinute: 10 } })];
  await rig.localWorker(agents, { models });
  const runs = await times(25, () => rig.client.start("buyer", "go"));
  const states = () => Promise.all(runs.map(async (run) => (await rig.states(run)).buyer));
  for (const made of [10, 20, 25]) {
    await eventually(async () => (await states()).sort()).toEqual([
      ...Array(made).fill("ended"),
      ...Array(25 - made).fill("waiting"),
    ]);
    await rig.heartbeats();
    expect(total()).toBe(made * 60);
    await rig.advanceClock(61_000);
  }
});

test("a provider that asks one shard for a pause is heard by the others", async () => {
  const refusals = [
    Object.assign(new Error("slow down"), { statusCode: 429, responseHeaders: { "retry-after": "50" } }),
  ];
  const { agents, models, bills } = buyers({}, () => refusals[0] && Promise.reject(refusals.pop()));
  const rig = await open();
  await rig.localWorker(agents, { models });
  const first = await startOn(rig, 1, "buyer", "first");
  const paused = () => rig.store.each(({ redis, prefix }) => redis.exists(`${prefix}rates`));
  await eventually(paused).toEqual([1, 1, 1, 1]);
  const second = await startOn(rig, 2, "buyer", "second");
  await rig.waiting(second, "buyer");
  expect(bills.second).toBeUndefined();
  await rig.advanceClock(51_000);

  expect([await outputOf(first), await outputOf(second)]).toEqual(["ok", "ok"]);
});
