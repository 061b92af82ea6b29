import { followEvents } from "@purser/api/memory/events";
import { streamTask } from "@purser/interop/a2a/serve/stream";
import { readDurability } from "@purser/store/fleet/stats";
import { readEvents, readKept, START } from "@purser/store/run/streams";
import { defineAgent, defineTool } from "purser";
import { expect, test } from "vitest";
import { callerOf, launchApi } from "../api/helpers.js";
import { startReplicatedRedis } from "../chaos/replication.js";
import { collect, eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { own, rigOn } from "./helpers.js";

/** Its tool's first try reports much, and the failover loses that with the run's ending. The second reports nothing. */
async function runThatLosesEvents() {
  const servers = await own(startReplicatedRedis());
  const redis = { ...servers, ...(await servers.pairOf("")) };
  await redis.caughtUp();
  const rig = await rigOn(redis.url);
  const [begun, lagging] = [gate(), gate()];
  let tries = 0;
  const count = defineTool({
    name: "count",
    effect: "read",
    async run(_, { progress }) {
      begun.open();
      await lagging.opened;
      if (++tries === 1) progress("lost");
      return tries;
    },
  });
  await rig.localWorker([defineAgent({ role: "a", tools: [count], run: (ctx) => ctx.call(count, {}) })]);
  const { redis: primary, prefix } = rig.store.home;
  await eventually(() => primary.hget(`${prefix}eras`, "replicas")).toBe("1");
  const run = await rig.client.start("a", null);
  await begun.opened;

  async function lose() {
    redis.lag();
    lagging.open();
    await eventually(async () => (await run.status()).state).toBe("ended");
    // By the time that calls are paused, each reader has long since read the ending.
    await eventually(() => readDurability(rig.store.home)).toMatchObject({ problem: expect.any(String) });
    await redis.failOver(async () => {});
  }
  return { redis, rig, run, lose };
}

test("events() and outputs() give nothing that a failover then loses, and all that takes its place", async () => {
  const { run, lose } = await runThatLosesEvents();
  const [events, outputs] = [collect(run.events()), collect(run.outputs())];

  await lose();

  expect(await outputs).toEqual([{ agent: "a", output: 2 }]);
  expect(await events).toEqual(await collect(run.events()));
  expect(await events).toContainEqual(expect.objectContaining({ type: "tool_result", result: 2 }));
});

test("so does the API's stream", async () => {
  const { redis, rig, run, lose } = await runThatLosesEvents();
  const api = await callerOf(launchApi([], { REDIS_URL: redis.url, PURSER_FLEET: rig.store.fleet }));
  const stream = (await api.open("streamEvents", { as: null, params: { id: run.id } })).text();

  await lose();

  const events = [...(await stream).matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
  expect(events).toEqual(await collect(run.events()));
  expect(events).toContainEqual(expect.objectContaining({ type: "tool_result", result: 2 }));
});

/** The run has asked its question, and then the replica falls behind. */
async function runThatAsks() {
  const servers = await own(startReplicatedRedis());
  await servers.caughtUp();
  const rig = await rigOn(servers.url);
  const refund = defineTool({ name: "refund", effect: "unsafe", approval: true, run: () => "made" });
  await rig.localWorker([defineAgent({ role: "a", tools: [refund], run: (ctx) => ctx.call(refund, {}) })]);
  const { redis, prefix } = rig.store.home;
  await eventually(() => redis.hget(`${prefix}eras`, "replicas")).toBe("1");
  const run = await rig.client.start("a", null);
  await run.send("Hurry.");
  await rig.questions(1);
  return { rig, run, catchUp: (await servers.pairOf("")).lag() };
}

test("an A2A stream that begins while a replica lags still begins with the task as it is", async () => {
  const { rig, run, catchUp } = await runThatAsks();
  const { store, client } = rig;
  const first = streamTask(
    { store, client, role: "a" },
    { id: run.id, contextId: "c" },
    new AbortController().signal,
  ).next();

  // Each of these waits for as long as a read of the stream does.
  for (const _ of [1, 2]) expect(await readKept(readEvents, store, run.id, START)).toBeUndefined();
  catchUp();

  expect(JSON.stringify((await first).value.payload.value.status)).toContain("refund");
});

test("the API's reader holds room for only one event while it waits for a replica", async () => {
  const { rig, run, catchUp } = await runThatAsks();
  const held = [];
  const share = { take: async () => () => {}, hold: (bytes) => held.push(bytes) && (() => {}) };
  const events = followEvents({ store: rig.store, share }, run.id);
  const first = events.next();

  await eventually(() => held.length).toBeGreaterThan(1);
  catchUp();

  expect(held[1]).toBeLessThan(held[0]);
  expect((await first).value.cursor).toBe("1");
  await events.return();
});
