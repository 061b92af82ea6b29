import { readDurability } from "@purser/store/fleet/stats";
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
