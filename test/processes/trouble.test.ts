import { fileURLToPath } from "node:url";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { readRegistry } from "@purser/store/fleet/registry";
import { newRunId } from "@purser/store/shards/layout";
import { defineTool } from "purser";
import { expect, onTestFinished, vi } from "vitest";
import { shell } from "../cli/helpers.js";
import { own, rigOn } from "../redis/helpers.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { test, testOnOneServer } from "../support/rig.js";
import { startScriptProxy } from "../support/script-proxy.js";
import { SHARDS } from "../support/shards.js";
import { agentsOf, outputOf } from "../support/team.js";

const FLEET = new URL("./troubled-fleet.ts", import.meta.url);

test("an input that crashes its worker fails alone, though others were in calls beside it each time", async ({
  rig,
}) => {
  const answering = gate();
  rig.service.respond = () => answering.opened.then(() => "read");
  let worker = await rig.worker(FLEET);
  const bystanders = await Promise.all(Array.from({ length: 12 }, () => rig.client.start("reader", null)));
  await eventually(() => rig.service.calls).toHaveLength(12);
  const poison = await rig.client.start("reader", "/no/such/file");
  for (let crashes = 1; crashes <= 8; crashes++) {
    expect(await worker.exited).toBe(1);
    await rig.expireLeases();
    // Each shard tries its own suspects, so by now a bystander may be due for a last trial, and all wait for its call.
    if (SHARDS > 1 && crashes === 3) answering.open();
    worker = rig.spawn(["worker", fileURLToPath(FLEET)]);
    if ((await poison.status()).state === "ended") break;
  }
  answering.open();

  expect(await outputOf(poison)).toMatchObject({ code: "crash_loop" });
  expect(await Promise.all(bystanders.map(outputOf))).toEqual(Array(12).fill("read"));
});

test("an agent that never waits makes room for a suspect's last trial between its calls", async ({ rig }) => {
  let isTried = false;
  async function loop(ctx) {
    for (let count = 0; count < 20_000 && !(await ctx.step("look", () => isTried)); count++);
    return isTried;
  }
  const agents = agentsOf({ busy: loop, suspect: () => (isTried = true) });
  await rig.localWorker(agents);
  const busy = await rig.client.start("busy", null);
  await eventually(() => rig.states(busy)).toEqual({ busy: "running" });
  const roles = [{ role: "suspect", concurrency: 1, held: 0, why: "backlog" }];
  const lose = (worker) => [
    ["claim", { worker, leaseMs: 0, roles }],
    ["sweep", {}],
  ];
  const shard = await rig.store.shardOf(busy.id);
  const { digest } = await readRegistry(rig.store);
  const order = { role: "suspect", deliverable: '"work"' };
  const start = ["start", { id: newRunId(shard.index), order, limit: {}, timeoutMs: 60_000, defaulted: {}, digest }];
  // In one script, so that the real worker cannot take it first.
  await Promise.all([start, ...lose("one"), ...lose("two")].map((call) => shard.call(...call)));

  expect(await outputOf(busy)).toBe(true);
});

test.for([
  ["were given", (index: number) => `${index}`.padEnd(1_500_000, "x")],
  ["have made", () => 500_000],
] as const)(
  "a worker with a small heap outlives suspended handlers that %s more than it",
  async ([, inputOf], { rig }) => {
    const worker = await rig.worker(FLEET, { env: { NODE_OPTIONS: "--max-old-space-size=128" } });
    const dead = worker.exited.then((how) => Promise.reject(new Error(`The worker ended with ${how}.`)));
    dead.catch(() => {});
    for (let index = 0; index < 90; index++) {
      const run = await rig.client.start("filer", inputOf(index));
      await Promise.race([dead, eventually(() => rig.client.approvals.list({ runId: run.id })).toHaveLength(1)]);
    }
    const [{ id, runId }] = await rig.questions(90);
    await rig.client.approvals.decide(id, { approved: true });

    expect(await outputOf(rig.client.run(runId))).toBeGreaterThan(499_999);
  },
);

test("doctor warns before Redis is full, and a full one lets a shorter retention through", async () => {
  const redis = await own(startThrowawayRedis());
  const rig = await rigOn(redis.url);
  await Promise.all([rig.worker(FLEET), rig.local("supervisor")]);
  for (let index = 0; index < 40; index++) await outputOf(rig.client.start("echo", "x".repeat(200_000)));
  const readUsed = async () => Number(/used_memory:(\d+)/.exec(await rig.store.home.redis.info("memory"))[1]);
  const used = await readUsed();
  const { purser } = shell({
    REDIS_URL: redis.url,
    PURSER_FLEET: rig.name,
    TEST_FLEET: rig.name,
    TEST_RETENTION_MS: "1",
  });
  // Lua's garbage comes and goes by a few megabytes, which must be a small share of the whole.
  await rig.store.home.redis.setrange("ballast", 100_000_000, "x");
  await rig.store.home.redis.config("SET", "maxmemory", Math.floor((await readUsed()) / 0.9));
  expect(await purser(["doctor"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Warning: .*Redis has used \d+%/),
  });
  await rig.store.home.redis.del("ballast");
  await rig.store.home.redis.config("SET", "maxmemory", Math.floor(used * 0.6));
  await expect(rig.client.start("echo", "refused")).rejects.toThrow("purser register");
  expect(await purser(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("No run can start") });

  expect((await purser(["register", fileURLToPath(FLEET)])).code).toBe(0);
  await eventually(() =>
    rig.client.start("echo", "hello").then(
      () => "started",
      ({ code }) => code,
    ),
  ).toBe("started");
});

testOnOneServer(
  "a worker that wakes with leave for an unsafe call that is older than its lease asks again",
  async ({ rig, skip }) => {
    skip(["cluster", "sentinel"].includes(process.env.PURSER_TEST_REDIS), "those send their clients round the proxy");
    const proxy = await startScriptProxy(rig.redisUrl);
    const realNow = Date.now;
    let frozenMs = 0;
    vi.spyOn(Date, "now").mockImplementation(() => realNow() + frozenMs);
    proxy.losesReply = ({ transitions }) => {
      if (transitions.some(({ args }) => args?.includes('"unsafe":true'))) frozenMs = 16_000;
      return false;
    };
    const through = await rigOn(proxy.url, rig.name);
    onTestFinished(proxy.close);
    const pay = defineTool({ name: "pay", run: () => "paid" });
    await through.localWorker(agentsOf({ lead: { tools: [pay], run: (ctx) => ctx.call(pay, 1) } }));
    const run = await rig.client.start("lead", null);

    expect([await outputOf(run), (await rig.ledger(run)).map(({ amounts }) => amounts)]).toEqual([
      "paid",
      [{}, { toolCalls: 1 }],
    ]);
  },
);
