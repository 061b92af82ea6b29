import { startSupervisor } from "@purser/control";
import { createLogger } from "@purser/core/log";
import { startWorker } from "@purser/engine";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { flipSwitch } from "@purser/store/fleet/controls";
import { advanceClock } from "@purser/store/fleet/upkeep";
import type { Shard } from "@purser/store/shard";
import { grow } from "@purser/store/shards/growth";
import { type Context, connect, defineAgent, defineFleet, defineTool, type Run } from "purser";
import { scriptedModel } from "purser/testing";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { eventually } from "../support/eventually.js";
import { never, untilAborted } from "../support/gate.js";
import { type Rig, test } from "../support/rig.js";
import { SHARDS } from "../support/shards.js";
import { team } from "../support/team.js";

const HOUR_MS = 3_600_000;
const timeoutMs = 9 * HOUR_MS;

/** The keys that name the run, or have a member or a field that does. */
async function tracesOf({ store }: Rig, run: Run): Promise<string[]> {
  return (await store.every((shard) => tracesOn(shard, run))).flat();
}

async function tracesOn({ redis, prefix }: Shard, run: Run): Promise<string[]> {
  const readers: Record<string, (key: string) => Promise<unknown>> = {
    zset: (key) => redis.zrange(key, "0", "-1"),
    set: (key) => redis.smembers(key),
    hash: (key) => redis.hgetall(key),
    list: (key) => redis.lrange(key, 0, -1),
  };
  const found: string[] = [];
  for (const key of await redis.keys(`${prefix}*`)) {
    const members = await readers[await redis.type(key)]?.(key);
    if (JSON.stringify([key, members]).includes(run.id)) found.push(key.slice(prefix.length));
  }
  return found;
}

const tools = {
  hang: defineTool({ name: "hang", effect: "read", run: (_, { signal }) => untilAborted(signal) }),
  fail: defineTool({ name: "fail", breaker: { failures: 1 }, run: () => Promise.reject(new Error("down")) }),
  lost: defineTool({ name: "lost", timeoutMs: 20, run: never }),
  gated: defineTool({ name: "gated", approval: true, run: () => null }),
  off: defineTool({ name: "off", run: () => null }),
};

/** Leaves one of every kind of wait open. */
async function hoard(ctx: Context): Promise<unknown> {
  const { board } = ctx;
  await Promise.all([ctx.subscribe("news"), board.lease("file", { ttlMs: timeoutMs }), board.append("ideas", 1)]);
  await Promise.all([board.update("fact", () => 1), board.set("fact", 2, { expectedVersion: 7 })]);
  await Promise.all([ctx.publish("news", 1, { refs: ["doc"] }), ctx.send("lead", "unread"), board.report("at", 1)]);
  for (let lap = 0; lap < 3; lap++) await ctx.ask("echo", `lap ${lap}`);
  return Promise.allSettled([
    ...Object.values(tools).map((tool) => ctx.call(tool, null)),
    ctx.generate({ prompt: "in flight" }),
    ctx.generate({ prompt: "in line" }),
    ctx.ask("lead", null, { timeoutMs }),
    ctx.send("nobody"),
    ctx.receive({ timeoutMs }),
    board.lease("file", { timeoutMs }),
    board.watch("key", { timeoutMs }),
    ctx.approval({ summary: "May I?" }),
  ]);
}

test.for([
  { watchdog: "running", services: ["supervisor", "watchdog"] as const },
  { watchdog: "down", services: ["supervisor"] as const },
])("with the watchdog $watchdog, retention leaves no trace of a run that used everything", async (given, { rig }) => {
  const agents = team({
    hoarder: { model: "small", tools: Object.values(tools), run: hoard },
    async echo(ctx) {
      for (let lap = 0; lap < 4; lap++) await (await ctx.receive()).reply(`lap ${lap}`);
    },
    async spender(ctx) {
      for (const tokens of [1, 1, 9]) await ctx.charge({ tokens }).then(() => ctx.sleep(HOUR_MS));
    },
    paused: () => null,
  });
  const small = { model: scriptedModel(never), rateLimit: { concurrency: 1, requestsPerMinute: 9 } };
  await rig.localWorker(agents, { models: { small }, retentionMs: HOUR_MS });
  await Promise.all(given.services.map((service) => rig.local(service)));
  for (const scope of [{ role: "paused" }, { tool: "off" }]) await flipSwitch(rig.store, scope, { on: true });
  const run = await rig.client.start("lead", null);
  await rig.questions(3);
  for (const spent of [2, 11]) {
    await rig.waiting(run, "spender");
    await rig.advanceClock(HOUR_MS);
    await eventually(async () => (await run.status()).budget.tokens.spent).toBe(spent);
  }
  expect(await tracesOf(rig, run)).toEqual(
    expect.arrayContaining([
      "approvals",
      "timers",
      "rate:line:small",
      "paused:kill:role:paused",
      "paused:kill:tool:off",
    ]),
  );
  await run.cancel();
  await run.result();
  await rig.advanceClock(HOUR_MS);

  await eventually(() => tracesOf(rig, run)).toEqual([]);
});

const RUNS = Number(process.env.PURSER_TEST_RUNS ?? 300);
const AT_ONCE = 25;
const WAVE = 150;
const RETENTION_MS = 60_000;
/** Buffers and tables that Redis keeps at the size they once had. Eight results would fill it. */
const SLACK_BYTES = 400_000;

const writer = defineAgent({
  role: "writer",
  input: z.int(),
  async run(ctx, index) {
    const result = `${index} `.padEnd(50_000, "x");
    await ctx.charge({ tokens: 1 });
    if (index % 4 === 0) await ctx.artifacts.put(result);
    return result;
  },
});

const chatter = defineAgent({ role: "chatter", input: z.string(), model: "small", instructions: "Talk." });

test("memory and keys return to the baseline after many large runs", { timeout: 60_000 + RUNS * 60 }, async () => {
  // Its own server, since memory is counted for the whole of one.
  const server = await startThrowawayRedis();
  onTestFinished(server.stop);
  const place = { fleet: "filling", redisUrl: server.url };
  const log = createLogger("silent");
  const small = { model: scriptedModel(() => ({ text: "y".repeat(50_000), usage: { input: 1, output: 1 } })) };
  const brief = { retentionMs: RETENTION_MS, threadRetentionMs: 1_000, caps: { eachTenant: { runs: 5 } } };
  const fleet = defineFleet({ name: place.fleet, agents: [writer, chatter], models: { small }, ...brief });
  const worker = await startWorker({ fleet, redisUrl: server.url, log });
  onTestFinished(() => worker.stop(AbortSignal.abort()));
  const { store, stop } = await startSupervisor({ ...place, log });
  onTestFinished(stop);
  await grow(store, SHARDS);
  const client = await connect(place);
  onTestFinished(client.close);

  const memory = async () => {
    const info = await store.home.redis.info("memory");
    const read = (name: string) => Number(new RegExp(`^${name}:(\\d+)`, "m").exec(info)?.[1]);
    return { used: read("used_memory") - read("mem_clients_normal"), peak: read("used_memory_peak") };
  };
  const keys = async () => (await store.home.redis.keys("*")).sort();
  const passing =
    /:(run|thread|artifact|tenant):|:(artifacts|ended|reservations|slices|activeThreads|threadLabels|threadExpiries)$/;
  const expiring = /:(spend:[dm]|void:|pool:)/;

  async function load(from: number, count: number) {
    let next = from;
    async function lane() {
      for (let index = next++; index < from + count; index = next++) {
        const tenant = index % 3 === 0 ? undefined : `tenant ${Math.floor(index / 10)}`;
        const options = { tenant, idempotencyKey: `key ${index}` };
        if (index % 10 === 1) await client.artifacts.put(`${index} `.padEnd(50_000, "z"));
        const run = await (index % 5 === 0
          ? client.start("chatter", "Hello", { ...options, thread: `thread ${Math.floor(index / 20)}` })
          : client.start("writer", index, options));
        expect((await run.result()).output).toHaveLength(50_000);
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, lane));
    await advanceClock(store, RETENTION_MS);
  }

  async function drain() {
    // What a client puts is kept for a run's whole timeout.
    await advanceClock(store, 24 * HOUR_MS);
    await eventually(async () => {
      // A key that was reserved is looked at once in each retention time, and its run may have outlived the last look.
      if (store.count > 1) await advanceClock(store, RETENTION_MS);
      // These are left to Redis's own expiry, whose clock cannot be moved. XX skips a key that has none.
      for (const key of await keys()) if (expiring.test(key)) await store.home.redis.pexpire(key, 1, "XX");
      return (await keys()).filter((key) => passing.test(key) || expiring.test(key));
    }).toEqual([]);
  }

  // The first runs make what a fleet keeps for good: scripts, queues and counts.
  await load(0, 2 * AT_ONCE);
  await drain();
  const baseline = { keys: await keys(), ...(await memory()) };
  for (let done = 0; done < RUNS; done += WAVE) await load(2 * AT_ONCE + done, Math.min(WAVE, RUNS - done));
  await drain();

  await eventually(async () => (await keys()).filter((key) => !baseline.keys.includes(key))).toEqual([]);
  await eventually(async () => (await memory()).used - baseline.used).toBeLessThan(SLACK_BYTES);
  const after = { keys: (await keys()).length, ...(await memory()) };
  if (process.env.PURSER_TEST_RUNS) console.log({ baseline: { ...baseline, keys: baseline.keys.length }, after });
});
