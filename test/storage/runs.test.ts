import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openClient } from "@purser/client";
import { startSupervisor } from "@purser/control";
import { createLogger } from "@purser/core/log";
import { readTrends } from "@purser/store/find/trends";
import { listRuns } from "@purser/store/run/runs";
import { readEvents } from "@purser/store/run/streams";
import { Store } from "@purser/store/store";
import { defineAgent, defineFleet, defineTool } from "purser";
import { testFleet } from "purser/testing";
import { expect, onTestFinished, vi } from "vitest";
import { hasTrueRow } from "../find/rows.js";
import { collect, eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { codeOf } from "../support/in-process.js";
import { keysLike, purgeAll } from "../support/shards.js";
import { agents, models } from "./fleet.js";
import { cool, countStubs, HOUR_MS, newFolder, objectsIn, readAll, settleStorage, test, traces } from "./helpers.js";

async function finished(rig, role, input, options?) {
  const run = await rig.client.start(role, input, options);
  await run.result();
  return run;
}

/** Trims the run's streamed text, as is done before it moves. */
const trim = (rig) => rig.moveClock(61_000).then(() => purgeAll(rig.store));

async function openWith(rig, storage) {
  const store = await Store.open({ fleet: rig.name, redisUrl: rig.redisUrl, storage });
  onTestFinished(() => store.close());
  return store;
}

test("a run moves after hotMs, and then reads, lists and holds its key as before", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const options = { tenant: "acme", idempotencyKey: "once", context: { user: "u1" } };
  const run = await finished(rig, "lead", "PROMPT", options);
  await trim(rig);
  await settleStorage(rig.store);
  expect(await countStubs(rig.store)).toBe(0);
  const read = async () => [
    await readAll(rig, run),
    await rig.ledger(run),
    await collect(listRuns(rig.store, options)),
  ];
  const before = await read();

  await cool(rig);
  expect(await keysLike(rig.store, `run:${run.id}*`)).toEqual([`run:${run.id}:artifacts`]);
  expect((await traces(rig.store, "PROMPT")).filter((name) => !/memory:|\/head$/.test(name))).toEqual([]);
  expect(await read()).toEqual(before);
  expect((await rig.client.start("lead", "PROMPT", options)).id).toBe(run.id);
  expect(await codeOf(rig.client.start("lead", "other", options))).toBe("idempotency_conflict");
  expect(await run.cancel()).toBe(false);
});

test("the commands that read a run print the same once it has moved", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const { id } = await finished(rig, "lead", "hi", { tenant: "acme" });
  async function print(args) {
    const command = rig.spawn([...args, "--fleet", rig.name]);
    expect(await command.exited, command.lines.join("\n")).toBe(0);
    return JSON.parse(command.lines.join("\n"));
  }
  const printAll = () =>
    Promise.all(
      [
        ["show", id, "--json"],
        ["analyze", id, "--json"],
      ].map(print),
    );
  const before = await printAll();
  await cool(rig);
  expect([await countStubs(rig.store), await printAll()]).toEqual([1, before]);
});

test("a large run gives the same from any cursor, and a page costs one or two objects", async ({ rig }) => {
  async function run(ctx) {
    const write = (_, at) => ctx.board.set(`key${at}`, `${at} `.repeat(4_000), { expectedVersion: 0 });
    await Promise.all(Array.from({ length: 520 }, write));
    await Promise.all(Array.from({ length: 510 }, () => ctx.charge({ tokens: 1 })));
  }
  await rig.localWorker([defineAgent({ role: "big", run })]);
  const big = await finished(rig, "big", null);
  expect((await big.result()).error).toBeUndefined();
  const { id } = big;
  const shard = await rig.store.shardOf(id);
  async function rest(name, args, from) {
    const page = await shard.raw(name, { id, ...args, from });
    return page?.length ? [...page, ...(await rest(name, args, from + page.length))] : page;
  }
  const read = () =>
    Promise.all([
      readAll(rig, big),
      ...[0, 1, 499, 500, 509, 510, 9_999].flatMap((from) => [
        rest("readLedger", {}, from),
        rest("readBoard", {}, from),
        rest("readJournal", { index: 0 }, from),
      ]),
      ...["0", "1", "2", "3", "9999"].flatMap((after) =>
        [1, 100].map((pageBytes) => readEvents(rig.store, id, after, { pageBytes })),
      ),
      ...[0, 1].flatMap((index) => [
        rest("readJournal", { index }, 0),
        shard.raw("readInstance", { ref: `${id}.${index}` }),
      ]),
      shard.raw("readPayload", { id, seq: 1 }),
    ]);
  const before = JSON.parse(JSON.stringify(await read()));

  await cool(rig);
  expect(Object.keys(objectsIn(rig.store)).length).toBeGreaterThan(2);
  const get = vi.spyOn(rig.store.storage, "get");
  await shard.raw("readBoard", { id, from: 1 });
  expect(get).toHaveBeenCalledTimes(2);
  expect(JSON.parse(JSON.stringify(await read()))).toEqual(before);
});

test("a document on a moved run's board has all of its edits", async ({ rig }) => {
  async function run({ board }) {
    const plan = board.document("plan");
    await plan.edit([{ find: "", replace: "v0." }]);
    for (let at = 0; at < 24; at++)
      await plan.edit([{ find: `v${at}.`, replace: `${"x".repeat(at % 2 ? 1 : 20_000)}v${at + 1}.` }]);
  }
  await rig.localWorker([defineAgent({ role: "writer", run })]);
  const writer = await finished(rig, "writer", null);
  const before = await writer.board();
  expect(before.entries[0].value).toMatch(/xv24\.$/);
  await cool(rig);
  expect([await countStubs(rig.store), await writer.board()]).toEqual([1, before]);
});

test("a reader who is half-way through when the run moves misses nothing", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const run = await finished(rig, "lead", "hi");
  await trim(rig);
  const all = (await readEvents(rig.store, run.id, "0")).items;
  const first = await readEvents(rig.store, run.id, "0", { pageBytes: 1 });
  await cool(rig);
  expect([...first.items, ...(await readEvents(rig.store, run.id, first.cursor)).items]).toEqual(all);
});

test("a moved run answers a late decision and a repeated message, keeps an event, and is continued", async ({
  rig,
}) => {
  await rig.localWorker(agents, { models });
  const payer = await rig.client.start("payer", null);
  const [question] = await rig.questions(1);
  await rig.client.approvals.decide(question.id, { approved: true });
  await payer.result();
  const waiter = await rig.client.start("waiter", null);
  await rig.waiting(waiter, "waiter");
  const sent = await waiter.send("hello", { idempotencyKey: "m1" });
  await waiter.cancel();
  await cool(rig);
  expect(await countStubs(rig.store)).toBe(2);

  expect(await rig.client.approvals.decide(question.id, { approved: false })).toMatchObject({
    applied: false,
    decision: { approved: true },
  });
  expect(await waiter.send("hello", { idempotencyKey: "m1" })).toEqual({ ...sent, applied: false });
  expect(await codeOf(waiter.send("more"))).toBe("too_late");
  await waiter.emit("go", "paid");
  const next = await waiter.continue();
  expect((await next.result()).output).toBe("paid");
  expect((await waiter.status()).successor).toBe(next.id);
  expect((await waiter.continue()).id).toBe(next.id);
});

test.for(["after", "during"])("a cost that is reported %s the move is booked, and read", async (when, { rig }) => {
  const [began, release] = [gate(), gate()];
  const slow = defineTool({
    name: "slow",
    cost: { usd: 1 },
    async run(_, { reportCost }) {
      began.open();
      await release.opened;
      reportCost({ usd: 0.25 });
      return "late";
    },
  });
  await rig.localWorker([defineAgent({ role: "lead", tools: [slow], run: (ctx) => ctx.call(slow, null) })]);
  const run = await rig.client.start("lead", null, { budget: { usd: 5 } });
  await began.opened;
  await run.cancel();
  const [envelopes, ledger] = [await rig.envelopes(run), await rig.ledger(run)];
  async function report() {
    release.open();
    await eventually(async () => (await run.status()).budget.usd.spent).toBe(0.25);
  }
  if (when === "during") {
    const { storage } = rig.store;
    await settleStorage(rig.store);
    const put = storage.put.bind(storage);
    vi.spyOn(storage, "put").mockImplementationOnce((...args) => report().then(() => put(...args)));
    await cool(rig);
    expect(await countStubs(rig.store)).toBe(0);
  }
  await cool(rig);
  expect(await countStubs(rig.store)).toBe(1);
  await report();

  expect(await rig.ledger(run)).toMatchObject([...ledger, { kind: "correction", amounts: { usd: -750_000_000 } }]);
  expect(await rig.envelopes(run)).toMatchObject([...envelopes, { payload: { late: "slow" } }]);
  expect(await hasTrueRow(rig.store, await run.status())).toBe(true);
  const { total } = await readTrends(rig.store, { stepMs: HOUR_MS, steps: 9, zoneHours: 0 }, {});
  expect(total).toMatchObject({ runs: 1, usd: 0.25 });
  await run.delete();
  expect(await traces(rig.store, run.id)).toEqual([]);
});

test("a stub keeps the fields of a run's record that this release does not know", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const { id } = await finished(rig, "echo", 1);
  const { redis, prefix } = await rig.store.shardOf(id);
  const add = `local run = cmsgpack.unpack(redis.call("HGET", KEYS[1], "run")) run.novel = "kept" redis.call("HSET", KEYS[1], "run", cmsgpack.pack(run))`;
  await redis.eval(add, 1, `${prefix}run:${id}`);
  await cool(rig);
  const read = `return cmsgpack.unpack(redis.call("HGET", KEYS[1], ARGV[1])).novel`;
  expect(await redis.eval(read, 1, `${prefix}stubs`, id)).toBe("kept");
});

test("a moved run with a tenant and a key takes under 1 KB of Redis, with its entries in the indexes", async ({
  rig,
}) => {
  await rig.localWorker(agents, { models });
  // Enough that Redis lays the indexes out as it does large ones.
  const count = 150 * rig.store.count;
  const start = (_, at) => finished(rig, "echo", "x".repeat(5_000), { tenant: "acme", idempotencyKey: `key ${at}` });
  await Promise.all(Array.from({ length: count }, start));
  await cool(rig);
  const sizes = await rig.store.every(async ({ redis, prefix }) => {
    const keys = (await redis.keys(`${prefix}*`)).filter((key) => !key.includes(":bull:"));
    return Promise.all(keys.map((key) => redis.call("MEMORY", "USAGE", key, "SAMPLES", 0)));
  });
  expect(await countStubs(rig.store)).toBe(count);
  expect(sizes.flat().reduce((sum, bytes) => sum + bytes) / count).toBeLessThan(1_000);
});

test("retention and delete leave nothing in either place", async ({ rig }) => {
  await rig.localWorker(agents, { models, retentionMs: 3 * HOUR_MS });
  const [deleted, expired] = [
    await finished(rig, "lead", "one", { tenant: "acme" }),
    await finished(rig, "lead", "two", { tenant: "acme" }),
  ];
  await cool(rig);
  expect(Object.keys(objectsIn(rig.store))).toHaveLength(4);
  await deleted.delete();
  expect(Object.keys(objectsIn(rig.store))).toHaveLength(2);
  expect(await codeOf(deleted.status())).toBe("unknown_run");

  // A supervisor with no storage leaves a note of the objects, for one that has it.
  await rig.moveClock(3 * HOUR_MS);
  await purgeAll(await openWith(rig, ""));
  expect(await codeOf(expired.status())).toBe("unknown_run");
  await rig.local("supervisor");
  await eventually(() => keysLike(rig.store, "trash")).toEqual([]);
  expect(objectsIn(rig.store)).toEqual({});
  expect((await traces(rig.store, deleted.id, expired.id)).filter((key) => !key.includes("memory:"))).toEqual([]);
});

test("an archive gets a run that has moved", async ({ rig }) => {
  await rig.localWorker(agents, { models, retentionMs: 2 * HOUR_MS });
  const run = await finished(rig, "echo", "kept");
  await cool(rig);
  await rig.moveClock(HOUR_MS);
  const archiveDir = newFolder();
  const log = createLogger("silent");
  onTestFinished((await startSupervisor({ fleet: rig.name, redisUrl: rig.redisUrl, log, archiveDir })).stop);
  await eventually(() => traces(rig.store, run.id)).toEqual([]);
  expect(readdirSync(join(archiveDir, run.id))).toEqual(["events.jsonl", "ledger.jsonl", "meta.json"]);
});

test("with no storage or another, a process lists a moved run, and is told why it cannot read or delete it", async ({
  rig,
}) => {
  await rig.localWorker(agents, { models });
  const run = await finished(rig, "echo", 1, { tenant: "acme" });
  await cool(rig);
  for (const [storage, message] of [
    ["", /Set PURSER_STORAGE as its supervisor has it/],
    [newFolder(), /is not the one that the fleet/],
  ]) {
    const store = await openWith(rig, storage);
    const client = openClient(store);
    const refusal = { code: "storage_missing", message: expect.stringMatching(message) };
    expect(await collect(listRuns(store))).toMatchObject([{ runId: run.id, stopReason: "done" }]);
    await expect(client.run(run.id).result()).rejects.toMatchObject(refusal);
    await expect(client.run(run.id).delete()).rejects.toMatchObject(refusal);
    await expect(client.tenant("acme").erase()).rejects.toMatchObject(refusal);
  }
  expect((await rig.client.run(run.id).result()).output).toBe(1);
  const doctor = rig.spawn(["doctor", "--fleet", rig.name], { PURSER_STORAGE: "" });
  expect(await doctor.exited).toBe(1);
  expect(doctor.lines.join("\n")).toContain("Set PURSER_STORAGE");
});

test("an object that is damaged or missing is named, and Redis cannot point outside the storage", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const run = await finished(rig, "echo", 1);
  await cool(rig);
  const { location } = rig.store.storage;
  const path = join(location, Object.keys(objectsIn(rig.store))[0]);
  writeFileSync(path, "not what was put");
  await expect(run.status()).rejects.toMatchObject({ code: "storage_damaged", message: /is damaged/ });
  rmSync(path);
  await expect(run.status()).rejects.toThrow(/head" in the storage .* is missing/);
  await run.delete();

  await rig.store.home.redis.zadd(`${rig.store.home.prefix}trash`, 0, "..");
  expect(await codeOf(settleStorage(rig.store))).toBe("storage_damaged");
  expect(readdirSync(location)).toEqual([rig.name]);
});

test("testFleet leaves the developer's storage alone", async () => {
  const folder = newFolder();
  vi.stubEnv("PURSER_STORAGE", folder);
  const fleet = await testFleet(defineFleet({ name: "test", agents, models, hotMs: 0 }));
  onTestFinished(fleet.close);
  await (await fleet.client.start("echo", 1)).result();
  await fleet.client.artifacts.put("x".repeat(300_000));
  await fleet.close();
  expect(readdirSync(folder)).toEqual([]);
});
