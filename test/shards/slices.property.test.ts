// Plays the carriers' part by hand, so that any leg of an exchange can be lost, repeated or overtaken.
import { randomUUID } from "node:crypto";
import { defineAgent, defineFleet } from "@purser/core";
import { register } from "@purser/store/fleet/registry";
import { readSpend } from "@purser/store/fleet/stats";
import { grow } from "@purser/store/shards/growth";
import { Store } from "@purser/store/store";
import { expect, onTestFinished, test } from "vitest";
import { seeded } from "../chaos/random.js";
import { eventually } from "../support/eventually.js";

const [SHARDS, CAP, TENANT_CAP, MOVES] = [3, 1_000, 600, 250];
const roles = [{ role: "plain", concurrency: 1, held: 0, why: "woken" }];

/** Starts a run whose first step is a charge. */
async function charge(shard, digest, tokens, tenant) {
  const id = randomUUID().replaceAll("-", "").slice(0, 20);
  const order = { role: "plain", deliverable: '"work"' };
  await shard.call("start", { id, order, limit: {}, timeoutMs: 3_600_000, defaulted: {}, digest, tenant });
  await shard.redis.zadd(`${shard.prefix}due:plain`, 1, `${id}.0`);
  const [{ ref, epoch }] = (await shard.call("claim", { worker: "puppeteer", leaseMs: 600_000, roles })).turns;
  const asks = [{ step: 1, label: '"charge"', hash: "", request: { kind: "charge", need: { tokens } } }];
  await shard.call("advance", { ref, epoch, version: '"1"', from: 0, asks, tries: [], idle: true });
  const outcome = async () => (await shard.call("readJournal", { id, index: 0, from: 1 }))[0]?.outcome;
  return { tokens, tenant, outcome };
}

test.for([1, 2, 3])(
  "no order of exchanges passes a cap, and each charge is then met or rightly refused (seed %i)",
  async (seed) => {
    const random = seeded("slices", seed);
    const caps = { fleet: { day: { tokens: CAP } }, eachTenant: { month: { tokens: TENANT_CAP } } };
    const fleet = defineFleet({
      name: `slices-${randomUUID()}`,
      agents: [defineAgent({ role: "plain", run() {} })],
      caps,
    });
    const store = await Store.open({ fleet: fleet.name, redisUrl: process.env.PURSER_TEST_REDIS_URL });
    onTestFinished(() => store.close());
    await grow(store, SHARDS);
    await register(store, fleet, { roles: {} });
    const [shards, { digest }] = [await store.each(async (shard) => shard), await store.home.call("readRegistry", {})];
    const [charges, reports, answers, names] = [[], [], [], ["spend ", "spend a"]];
    const spent = async (tenant) => (await readSpend(store, tenant)).day.tokens.spent;
    const recent = (list) => random.pick(random.between(0, 1) < 0.8 ? list.slice(-2) : list);

    const report = (shard, recalled) => shard.call("reportSlices", { recalled });
    const lend = (shard, reports) => store.home.call("lendSlices", { shard: shard.index, reports });
    const moves = [
      async (shard) =>
        charges.push(await charge(shard, digest, Math.ceil(random.between(1, 60)), random.pick(["a", "a", undefined]))),
      async (shard) => reports.push({ shard, given: (await report(shard, [random.pick(names)])) ?? [] }),
      async (_, { shard, given } = recent(reports) ?? {}) =>
        shard && answers.push({ shard, ...(await lend(shard, given)) }),
      async (_, { shard, answers: given } = recent(answers) ?? {}) => shard?.call("acceptSlices", { answers: given }),
    ];
    for (let move = 0; move < MOVES; move++) {
      await random.pick(moves)(random.pick(shards));
      expect([(await spent()) <= CAP, (await spent("a")) <= TENANT_CAP]).toEqual([true, true]);
    }

    await eventually(async () => {
      for (const shard of shards) {
        const given = await report(shard, names);
        if (given) await shard.call("acceptSlices", await lend(shard, given));
      }
      return Promise.all(charges.map(({ outcome }) => outcome()));
    }).not.toContain(undefined);
    const left = { fleet_day: CAP - (await spent()), tenant_month: TENANT_CAP - (await spent("a")) };
    let met = 0;
    for (const { tokens, outcome } of charges) {
      const { error } = await outcome();
      if (error) expect(tokens).toBeGreaterThan(left[error.cap]);
      else met += tokens;
    }
    expect([met, left.fleet_day >= 0, left.tenant_month >= 0]).toEqual([CAP - left.fleet_day, true, true]);
  },
);
