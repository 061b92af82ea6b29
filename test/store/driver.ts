import { randomUUID } from "node:crypto";
import { auditFleet } from "@purser/control";
import { defineAgent, defineFleet } from "@purser/core";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { advance, leave, settle } from "@purser/store/agent/turns";
import { readRegistry, register } from "@purser/store/fleet/registry";
import { readWholeRun } from "@purser/store/run/runs";
import { startRun } from "@purser/store/run/start";
import { grow } from "@purser/store/shards/growth";
import { Store } from "@purser/store/store";
import { test as base, expect, onTestFinished } from "vitest";
import { own } from "../redis/helpers.js";
import { SHARDS } from "../support/shards.js";

export const order = (role = "plain") => ({ role, deliverable: '"work"' });
export const modelCall = { kind: "call", capability: { kind: "model", name: '"small"' } };

/** Plays a worker's part for one instance, with no handler. */
export class Puppet {
  entries = [];
  steps = 0;

  constructor(store, shard, runId, index) {
    Object.assign(this, { store, shard, runId, ref: `${runId}.${index}` });
  }

  /** Moves the instance to the head of its queue, if it is due, and claims it. */
  async claim({ worker = "puppeteer", leaseMs = 600_000 } = {}) {
    const { redis, prefix } = this.shard;
    for (const role of ["plain", "saver"]) {
      if (!(await redis.zadd(`${prefix}due:${role}`, "XX", "CH", 1, this.ref))) continue;
      const roles = [{ role, concurrency: 1, held: 0, why: "woken" }];
      const [turn] = (await this.shard.call("claim", { worker, leaseMs, roles })).turns;
      if (turn) this.lease = { ref: this.ref, epoch: turn.epoch };
      return turn;
    }
  }

  async exchange({ asks = [], tries = [], idle = false } = {}) {
    const reply = await advance(this.shard, this.lease, {
      version: '"1"',
      from: this.entries.length,
      asks,
      tries,
      idle,
    });
    this.entries.push(...(reply.entries ?? []));
    return this.entries.length < reply.length ? { ...(await this.exchange()), go: reply.go } : reply;
  }

  question = (request) => ({ step: ++this.steps, label: '"step"', hash: "", request });

  async ask(request) {
    await this.exchange({ asks: [this.question(request)] });
    return this.steps;
  }

  /** Asks for a model call and tries it. */
  async hold(need, request = modelCall) {
    const ask = this.question(request);
    const attempt = { step: ask.step, call: randomUUID(), need };
    const { go } = await this.exchange({ asks: [ask], tries: [attempt] });
    return { ...attempt, go: go.length > 0 };
  }

  settle = (attempt, cost, outcome = '{"value":1}') => settle(this.shard, this.lease, attempt, { cost, outcome });
  end = () => leave(this.shard, this.lease, { ending: { stopReason: "done" } });

  async outcome(step) {
    await this.exchange();
    return this.entries.find((entry) => entry.step === step)?.outcome;
  }

  async child(name) {
    const { agents } = await readWholeRun(this.store, this.runId);
    const child = new Puppet(
      this.store,
      this.shard,
      this.runId,
      agents.findIndex(({ id }) => id === name),
    );
    await child.claim();
    return child;
  }

  async spawn(name, need = {}, role = "plain") {
    await this.ask({ kind: "spawn", name, need, order: order(role) });
    return this.child(name);
  }
}

/** Starts a run, and claims its first agent unless told not to. */
export async function startPuppet(store, limit, { role = "plain", claimed = true, timeoutMs = 3_600_000 } = {}) {
  const { digest } = await readRegistry(store);
  const run = { order: order(role), limit, timeoutMs, defaulted: {}, digest };
  const { id } = await startRun(store, run, store.last && { shard: store.last });
  const root = new Puppet(store, await store.shardOf(id), id, 0);
  if (claimed) await root.claim();
  return root;
}

/** Its puppets are all on its `last` shard, since these tests are of what the scripts of one shard do together. */
async function openStore(redisUrl) {
  const agents = [defineAgent({ role: "plain", run() {} }), defineAgent({ role: "saver", reserve: 0.25, run() {} })];
  const fleet = defineFleet({ name: `store-${randomUUID()}`, agents });
  const store = await Store.open({ fleet: fleet.name, redisUrl });
  await grow(store, SHARDS);
  await register(store, fleet, { roles: {} });
  return Object.assign(store, { last: await store.shard(SHARDS - 1) });
}

/** The same on a Redis of its own, which a test may fill or restart. */
export async function openOwn(redis?) {
  const store = await openStore((redis ?? (await own(startThrowawayRedis()))).url);
  onTestFinished(() => store.close());
  return store;
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  store: async ({}, use) => {
    const store = await openStore(process.env.PURSER_TEST_REDIS_URL);
    await use(store);
    const { problems } = await auditFleet(store);
    await store.close();
    expect(problems).toEqual([]);
  },
});
