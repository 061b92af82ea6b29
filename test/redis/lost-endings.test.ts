import { readDurability } from "@purser/store/stats";
import { defineAgent } from "purser";
import { expect, test } from "vitest";
import { startReplicatedRedis } from "../chaos/replication.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { own, rigOn } from "./helpers.js";

/** Its role `count` answers how many times its one step has been made. */
async function replicatedRig(during = async () => {}) {
  const redis = await own(startReplicatedRedis());
  await redis.caughtUp();
  const rig = await rigOn(redis.url);
  let tries = 0;
  const step = () => during().then(() => ++tries);
  await rig.localWorker([defineAgent({ role: "count", run: (ctx) => ctx.step("count", step) })]);
  const { store } = rig;
  const eras = (field: string) => store.redis.hget(`${store.prefix}eras`, field);
  await eventually(() => eras("replicas")).toBe("1");
  return { redis, client: rig.client, store, eras };
}

test("result() gives no ending that a failover then loses", async () => {
  const [begun, lagging] = [gate(), gate()];
  const { redis, client, store } = await replicatedRig(() => {
    begun.open();
    return lagging.opened;
  });
  const run = await client.start("count", null);
  await begun.opened;
  redis.lag();
  lagging.open();
  await eventually(async () => (await run.status()).state).toBe("ended");

  const result = run.result();
  // By the time that calls are paused, it has long since read the ending.
  await eventually(() => readDurability(store)).toMatchObject({ problem: expect.any(String) });
  await redis.failOver(async () => {});

  expect((await result).output).toBe(2);
});

test("result() does not wait for a replica that has the ending already", async () => {
  const { redis, client, eras } = await replicatedRig();
  const run = await client.start("count", null);
  await run.result();
  const { endedAt } = await run.status();
  await eventually(async () => Number(await eras("keptUntil"))).toBeGreaterThan(endedAt);
  redis.lag();

  expect((await run.result()).output).toBe(1);
});
