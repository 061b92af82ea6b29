import { resolve } from "node:path";
import { fireDueSchedules } from "@purser/control";
import { createLogger } from "@purser/core/log";
import { dropOrphans, relayNotes } from "@purser/store/fleet/webhooks";
import { expect } from "vitest";
import { shell } from "../cli/helpers.js";
import { eventually } from "../support/eventually.js";
import { test } from "../support/rig.js";
import { AGENTS, atHalfPast, deploy, HOUR_MS, newSecret, runsOf, SECRET, startReceiver, supervise } from "./timed.js";

const DEV = resolve("test/live/branch-fleet.ts");
const hourly = { cron: "0 * * * *", role: "waiter" };
const crm = { name: "crm", urlEnv: "HOOK_URL", secretEnv: "HOOK_SECRET" };
const fire = ({ store }) => fireDueSchedules(store, createLogger("silent"));
const pass = (rig, ms) => rig.advanceClock(ms).then(() => fire(rig));
const live = async (rig) => (await runsOf(rig)).filter(({ state }) => state !== "ended");
const shellOf = ({ name }, env = {}) => shell({ PURSER_FLEET: name, FLEET_NAME: name, ...env });

async function endRun({ client }): Promise<string> {
  const run = await client.start("echo", null);
  await run.cancel();
  return run.id;
}

test("a one-off `run` leaves the deployed schedules and webhooks as they were", async ({ rig }) => {
  await deploy(rig, { schedules: { digest: { ...hourly, role: "echo" } }, webhooks: [crm] });
  expect((await shellOf(rig).purser(["run", DEV, "echo"])).code).toBe(0);
  await pass(rig, HOUR_MS);
  expect({
    schedules: (await rig.client.schedules.list()).map(({ name, ticks }) => [name, ticks[0]?.outcome]),
    webhooks: (await rig.client.webhooks.list()).map(({ name }) => name),
  }).toEqual({ schedules: [["digest", "started"]], webhooks: ["crm"] });
});

test("a one-off `run` does not send other runs' deliveries to its own address", async ({ rig }) => {
  const secret = newSecret();
  const [real, laptop] = await Promise.all([startReceiver(), startReceiver(secret)]);
  await deploy(rig, { webhooks: [crm] });
  await supervise(rig, { HOOK_URL: real.url, HOOK_SECRET: SECRET });
  const command = shellOf(rig, { HOOK_URL: laptop.url, HOOK_SECRET: secret }).launch(["run", DEV, "echo"]);
  let isOver = false;
  void command.ended.then(() => (isOver = true));
  const ids: string[] = [];
  while (!isOver && ids.length < 300) {
    const id = await endRun(rig);
    ids.push(id);
    await eventually(() => [...real.runIds(), ...laptop.runIds()]).toContain(id);
  }
  expect((await command.ended).code).toBe(0);
  await eventually(() => rig.client.webhooks.list()).toMatchObject([{ waiting: 0, retrying: 0, failed: 0 }]);
  expect(laptop.runIds()).toEqual([]);
});

test("an old worker that restarts in a deploy loses no delivery", async ({ rig }) => {
  await deploy(rig, { version: "2", webhooks: [crm] });
  await deploy(rig, { version: "1" });
  await endRun(rig);
  await deploy(rig, { version: "2", webhooks: [crm] });
  expect(await rig.client.webhooks.list()).toMatchObject([{ waiting: 1 }]);
});

test("an old worker that restarts in a deploy does not defeat overlap: skip", async ({ rig }) => {
  await atHalfPast(rig);
  const release = { version: "2", schedules: { digest: hourly } };
  await deploy(rig, release);
  await pass(rig, HOUR_MS);
  await deploy(rig, { version: "1" });
  await deploy(rig, release);
  await pass(rig, HOUR_MS);
  expect((await live(rig)).length).toBe(1);
});

test("a tick that falls while an old worker's definition stands is recorded as missed", async ({ rig }) => {
  await atHalfPast(rig);
  const release = { version: "2", schedules: { digest: hourly } };
  await deploy(rig, release);
  await pass(rig, HOUR_MS);
  await deploy(rig, { version: "1" });
  await pass(rig, HOUR_MS);
  await deploy(rig, release);
  await fire(rig);
  expect((await rig.client.schedules.list())[0].ticks).toMatchObject([{ outcome: "missed" }, { outcome: "started" }]);
});

const OLD = { version: "1" };
const NEW = { version: "2", schedules: { digest: { ...hourly, role: "echo" } } };
const outcomesOf = async ({ client }) =>
  (await client.schedules.list()).map(({ ticks }) => ticks.map((tick) => tick.outcome));

test("an old worker that restarts beside a new one costs the new schedule no tick", async ({ rig }) => {
  await atHalfPast(rig);
  await (await rig.localWorker(AGENTS, OLD))();
  await rig.localWorker(AGENTS, NEW);
  await rig.localWorker(AGENTS, OLD);
  await pass(rig, HOUR_MS);
  expect(await outcomesOf(rig)).toEqual([["started"]]);
});

test("a schedule that is rolled back goes with its last worker", async ({ rig }) => {
  await deploy(rig, OLD);
  const stops = [await rig.localWorker(AGENTS, NEW), await rig.localWorker(AGENTS, NEW)];
  await rig.localWorker(AGENTS, OLD);
  await stops[0]();
  expect(await outcomesOf(rig)).toHaveLength(1);
  await stops[1]();
  await eventually(() => outcomesOf(rig)).toEqual([]);
});

test("a schedule that is registered again outlasts its workers", async ({ rig }) => {
  await atHalfPast(rig);
  await deploy(rig, OLD);
  const stopNew = await rig.localWorker(AGENTS, NEW);
  await rig.localWorker(AGENTS, OLD);
  await deploy(rig, NEW);
  await stopNew();
  await pass(rig, HOUR_MS);
  expect(await outcomesOf(rig)).toEqual([["started"]]);
});

test.for(["a worker of a new release", "purser register"])("%s drops a schedule at once", async (who, { rig }) => {
  await deploy(rig, OLD);
  await rig.localWorker(AGENTS, NEW);
  await (who === "purser register" ? deploy(rig, OLD) : rig.localWorker(AGENTS, { version: "3" }));
  expect(await outcomesOf(rig)).toEqual([]);
});

test("overlap: skip sees the run that continues the last one", async ({ rig }) => {
  await atHalfPast(rig);
  await deploy(rig, { schedules: { digest: hourly } });
  await pass(rig, HOUR_MS);
  const first = rig.client.run((await runsOf(rig))[0].runId);
  await first.cancel();
  await first.continue();
  await pass(rig, HOUR_MS);
  expect([(await rig.client.schedules.list())[0].ticks[0].outcome, (await live(rig)).length]).toEqual([
    "overlapped",
    1,
  ]);
});

test("what is owed outlasts a brief removal of a quiet webhook", async ({ rig }) => {
  await deploy(rig, { webhooks: [crm] });
  await endRun(rig);
  await relayNotes(rig.store, rig.store.home, "crm");
  await rig.moveClock(8 * 24 * HOUR_MS);
  await deploy(rig);
  await dropOrphans(rig.store, rig.store.home);
  await deploy(rig, { webhooks: [crm] });
  expect(await rig.client.webhooks.list()).toMatchObject([{ waiting: 1 }]);
});
