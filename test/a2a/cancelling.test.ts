import { flipSwitch } from "@purser/store/fleet/controls";
import { defineAgent } from "purser";
import { cancelRemoteTasks, remoteAgent } from "purser/a2a";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { gate, never } from "../support/gate.js";
import { type Rig, test } from "../support/rig.js";
import { officialServer } from "./official-server.js";

const endlessServer = async () => Object.assign(await officialServer(), { work: never });
const remoteAt = ({ url }, options = {}) => remoteAgent({ role: "far", url, description: "Far.", ...options });
const leftovers = ({ store: { home } }: Rig, role = "far") => home.redis.zcard(`${home.prefix}leftovers:${role}`);

/** A run whose remote agent sleeps between two checks. */
async function waiting(rig: Rig, options = {}) {
  const server = await endlessServer();
  const far = remoteAt(server);
  const lead = defineAgent({
    role: "lead",
    delegates: [far],
    run: async (ctx) => (await ctx.spawn(far, "hello")) && ctx.waitFor("go"),
  });
  const stopWorker = await rig.localWorker([lead, far]);
  const run = await rig.client.start("lead", undefined, options);
  await eventually(() => server.count("GetTask")).toBeGreaterThan(0);
  return { server, run, stopWorker };
}

test.for([
  ["the run is cancelled", (run) => run.cancel()],
  ["its parent ends", (run) => run.emit("go")],
  ["its deadline passes", (_, rig) => rig.advanceClock(600_000)],
])("a task that is being waited for is cancelled, once, when %s", async ([, end], { rig }) => {
  const { server, run } = await waiting(rig, { timeoutMs: 600_000 });
  await end(run, rig);
  await eventually(() => server.cancelled).toEqual([server.tasks[0]]);
  await eventually(() => leftovers(rig)).toBe(0);
  expect(server.count("CancelTask")).toBe(1);
});

test("a task whose worker has died is cancelled by the next, though its run has been deleted", async ({ rig }) => {
  const server = await endlessServer();
  const start = () =>
    rig.worker(new URL("./remote-fleet.ts", import.meta.url), { env: { TEST_REMOTE_URL: server.url } });
  const first = await start();
  const run = await rig.client.start("once", "hello");
  await eventually(() => server.count("GetTask")).toBeGreaterThan(0);
  await first.kill();
  await run.cancel();
  await run.delete();
  expect(server.cancelled).toEqual([]);
  await start();
  await eventually(() => server.cancelled).toEqual([server.tasks[0]]);
});

test("a cancel that fails is tried again, and given up after an hour", async ({ rig }) => {
  const { server, run } = await waiting(rig);
  server.intercept = (_, response) => response.writeHead(503).end();
  await run.cancel();
  await eventually(() => server.count("CancelTask")).toBe(1);
  await rig.advanceClock(30_000);
  await eventually(() => server.count("CancelTask")).toBe(2);
  expect(await leftovers(rig)).toBe(1);
  await rig.advanceClock(3_600_000);
  await eventually(() => leftovers(rig)).toBe(0);
  expect(server.count("CancelTask")).toBe(3);
});

test("a cancel that the remote refuses is not tried again", async ({ rig }) => {
  const { server, run } = await waiting(rig);
  const refusal = JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code: -32002, message: "Too late." } });
  server.intercept = (method, response) =>
    method === "CancelTask" && response.writeHead(200, { "content-type": "application/json" }).end(refusal);
  await run.cancel();
  await eventually(() => leftovers(rig)).toBe(0);
  expect(server.count("CancelTask")).toBe(1);
});

test("a task that is named only after its agent has ended is cancelled too", async ({ rig }) => {
  const [server, held] = [await endlessServer(), gate()];
  // The send's own cancel fails, which leaves only its report.
  server.intercept = (method, response) =>
    method === "SendMessage" ? held.opened : server.count(method) === 1 && response.writeHead(503).end();
  await rig.localWorker([remoteAt(server)]);
  const run = await rig.client.start("far", "hello");
  await eventually(() => server.requests).toHaveLength(1);
  await run.cancel();
  await rig.heartbeats();
  held.open();
  await eventually(() => server.cancelled).toHaveLength(1);
});

/** A run whose message has reached the remote, which answers once `held` opens. */
async function sending(rig: Rig, server, options = {}) {
  const held = gate();
  server.intercept = () => held.opened;
  await rig.localWorker([remoteAt(server, options)]);
  const run = await rig.client.start("far", "hello");
  await eventually(() => server.requests).toHaveLength(1);
  return { run, held };
}

test("so is one that is named only after its run has been deleted", async ({ rig }) => {
  const server = await endlessServer();
  const { run, held } = await sending(rig, server);
  await run.cancel();
  await run.delete();
  await rig.heartbeats();
  held.open();
  await eventually(() => server.cancelled).toHaveLength(1);
});

test.for(["unsafe", "idempotent"])(
  "the kill switch during an %s send leaves the task running",
  async (effect, { rig }) => {
    const [server, checked] = [await officialServer(), gate()];
    server.work = () => checked.opened.then(() => ({ say: "done" }));
    const { run, held } = await sending(rig, server, { effect });
    await flipSwitch(rig.store, {}, { on: true });
    await rig.heartbeats();
    server.intercept = (method) => method === "GetTask" && checked.open();
    held.open();
    await eventually(() => server.tasks).toHaveLength(1);
    await flipSwitch(rig.store, {}, { on: false });

    expect((await run.result()).output).toBe("done");
    expect([server.tasks.length, server.cancelled]).toEqual([1, []]);
  },
);

test("nothing is left of a task that finished, or that its agent cancelled", async ({ rig }) => {
  const [quick, endless, finish] = [await officialServer(), await endlessServer(), gate()];
  quick.work = () => finish.opened.then(() => ({}));
  quick.intercept = (method) => method === "GetTask" && finish.open();
  await rig.localWorker([remoteAt(quick), remoteAt(endless, { role: "slow", timeoutMs: 100 })]);
  for (const role of ["far", "slow"]) await (await rig.client.start(role, "hello")).result();
  await eventually(() => Promise.all([leftovers(rig), leftovers(rig, "slow")])).toEqual([0, 0]);
  expect([quick.count("CancelTask"), endless.count("CancelTask")]).toEqual([0, 1]);
});

test("a run that goes on from a cancelled one finds the task cancelled, and does not send it again", async ({
  rig,
}) => {
  const server = await endlessServer();
  await rig.localWorker([remoteAt(server)]);
  const run = await rig.client.start("far", "hello");
  await eventually(() => server.count("GetTask")).toBeGreaterThan(0);
  await run.cancel();
  await eventually(() => server.cancelled).toHaveLength(1);
  expect((await (await run.continue()).result()).error?.code).toBe("a2a_failed");
  expect(server.count("SendMessage")).toBe(1);
});

test("with no worker, cancelRemoteTasks does it, and says so", async ({ rig }) => {
  const { server, run, stopWorker } = await waiting(rig);
  await stopWorker();
  await run.cancel();
  // Defined anew, as in another process.
  expect(await cancelRemoteTasks(run, [remoteAt(server)])).toEqual([{ agent: "far", taskId: server.tasks[0] }]);
  expect(server.cancelled).toEqual(server.tasks);
});
