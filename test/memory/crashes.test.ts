import { recordRun, startReplay } from "@purser/control";
import { Space } from "@purser/store/memory/space";
import { grow } from "@purser/store/shards/growth";
import { defineAgent, defineMemory } from "purser";
import { expect, onTestFinished, vi } from "vitest";
import { eventually } from "../support/eventually.js";
import { gate, never } from "../support/gate.js";
import { test } from "../support/rig.js";
import { keysLike } from "../support/shards.js";
import { outputOf, serve } from "../support/team.js";

const tenant = { tenant: "acme" };
const tally = defineMemory({ name: "tally", scope: "tenant", ttlMs: 86_400_000 });
const counter = defineAgent({
  role: "counter",
  memory: [tally],
  run: (ctx) => ctx.memory(tally).update("count", (count = 0) => count + 1),
});

test("20 runs on 4 processes each update one key 50 times, with a worker killed", async ({ rig }) => {
  const [doomed] = await rig.workers(4, new URL("./fleet.ts", import.meta.url));
  const memory = rig.client.memory("tally", tenant);
  const runs = await Promise.all(Array.from({ length: 20 }, () => rig.client.start("counter", null, tenant)));
  await eventually(async () => (await memory.get("count"))?.value).toBeGreaterThan(50);
  await doomed.kill();
  expect((await memory.get("count")).value).toBeLessThan(1_000);

  const values = (await Promise.all(runs.map(outputOf))).flat();
  expect(await memory.get("count")).toMatchObject({ value: 1_000, version: 1_000 });
  expect(values.sort((one, other) => one - other)).toEqual(Array.from({ length: 1_000 }, (_, index) => index + 1));
  expect(await memory.history("count")).toHaveLength(1_000);
});

/** The next write reaches Redis, and its worker never hears so. */
function loseNextResult() {
  const written = gate();
  const { change } = Space.prototype;
  const spy = vi.spyOn(Space.prototype, "change").mockImplementationOnce(async function (...args) {
    await change.apply(this, args);
    written.open();
    return never();
  });
  onTestFinished(() => spy.mockRestore());
  return written.opened;
}

test("a write whose worker stopped before journalling it is not made again", async ({ rig }) => {
  const written = loseNextResult();
  const stop = await rig.localWorker([counter]);
  const run = await rig.client.start("counter", null, tenant);
  await written;
  await stop();
  await rig.client.memory("tally", tenant).set("count", 10);
  await serve(rig, [counter]);
  expect(await outputOf(run)).toEqual({ value: 1, version: 1 });
  expect(await rig.client.memory("tally", tenant).get("count")).toMatchObject({ value: 10, version: 2 });
});

test("nor is it by a run that goes on from that one", async ({ rig }) => {
  const written = loseNextResult();
  await serve(rig, [counter]);
  const run = await rig.client.start("counter", null, tenant);
  await written;
  await run.cancel();
  await run.result();
  expect(await outputOf(run.continue())).toEqual({ value: 1, version: 1 });
  expect(await rig.client.memory("tally", tenant).history("count")).toHaveLength(1);
});

test("a replay changes no memory, even where it is live", async ({ rig }) => {
  await serve(rig, [counter]);
  const run = await rig.client.start("counter", null, tenant);
  await run.result();
  const recording = await recordRun(rig.store, run.id);
  expect(await outputOf(startReplay(rig.store, recording))).toEqual({ value: 1, version: 1 });
  expect(await outputOf(startReplay(rig.store, recording, { live: ["counter"] }))).toEqual({ value: 2, version: 2 });
  expect(await rig.client.memory("tally", tenant).history("count")).toHaveLength(1);
});

test("a memory stays where it was when the fleet gains shards", async ({ rig }) => {
  await serve(rig, [counter]);
  const count = (names) =>
    Promise.all(names.map(async (name) => (await outputOf(rig.client.start("counter", null, { tenant: name }))).value));
  const [early, late] = [[..."abcdef"], [..."ghijkl"]];
  await count(early);
  await grow(rig.store, rig.store.count + 3);
  for (const name of late) await rig.client.memory("tally", { tenant: name }).set("count", 1);
  expect(await count([...early, ...late])).toEqual(Array(12).fill(2));
});

test("an expired memory leaves nothing in Redis", async ({ rig }) => {
  await serve(rig, [counter]);
  await outputOf(rig.client.start("counter", null, tenant));
  const keys = async () => (await keysLike(rig.store, "memor*")).filter((key) => !key.includes("memoryReceipt"));
  await rig.advanceClock(86_400_001);
  await eventually(async () => (await keys()).filter((key) => key.includes(":log:"))).toEqual([]);
  await rig.advanceClock(8 * 86_400_000);
  await eventually(keys).toEqual([]);
});
