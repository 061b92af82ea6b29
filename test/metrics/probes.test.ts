import { consume } from "@purser/store/fleet/consumer";
import { Store } from "@purser/store/store";
import { Worker } from "bullmq";
import { expect, onTestFinished, vi } from "vitest";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { startRedisRelay } from "../support/redis-relay.js";
import { test } from "../support/rig.js";
import { type Monitored, spawnMonitored, startMonitored } from "./helpers.js";

const readiness = (process: Monitored) => eventually(() => process.probe("/readyz"));

test("a worker is alive but not ready while it starts and while it drains", async ({ rig }) => {
  const [loading, calling] = [gate(), gate()];
  rig.service.respond = () => (rig.service.calls.length === 1 ? loading : calling).opened;
  const worker = await spawnMonitored(rig, "worker", { TEST_SLOW_START: "1" });
  expect(await worker.probe("/healthz")).toBe("200 ok");
  expect(await worker.probe("/readyz")).toBe("503 starting");
  expect(await worker.scrape()).toMatchObject({ 'ready{process="worker"}': 0 });
  loading.open();
  await readiness(worker).toBe("200 ok");
  expect(await worker.probe("/")).toBe("404 This port serves /healthz, /readyz, /metrics.");

  await rig.client.start("single", null);
  await eventually(() => rig.service.calls).toHaveLength(2);
  const exited = worker.kill("SIGTERM");
  await readiness(worker).toBe("503 draining");
  expect(await worker.probe("/healthz?from=probe")).toBe("200 ok");
  calling.open();
  expect(await exited).toBe(0);
});

test("while Redis is down or silent, each process answers and is not ready; then it recovers", async ({ rig }) => {
  const relay = await startRedisRelay(rig.redisUrl);
  const kinds = ["worker", "supervisor", "watchdog"];
  const processes = await Promise.all(kinds.map((kind) => startMonitored(rig, kind, { REDIS_URL: relay.url })));
  const inEach = (check) => Promise.all(processes.map((process, index) => check(process, kinds[index])));

  for (const disrupt of [relay.cut, relay.freeze]) {
    const reads = () => relay.sent().match(/hgetall\r\n\$\d+\r\n\S+:stats\r/g)?.length ?? 0;
    const readsBefore = reads();
    disrupt();
    await inEach(async (process, kind) => {
      await readiness(process).toBe("503 Redis is not answering");
      expect(await process.probe("/healthz")).toBe("200 ok");
      for (let scrapes = 0; scrapes < 5; scrapes++) {
        expect(await process.scrape()).toEqual({
          [`ready{process="${kind}"}`]: 0,
          [`redis_up{process="${kind}"}`]: 0,
          [`storage_errors_total{process="${kind}"}`]: 0,
        });
      }
    });
    relay.restore();
    await inEach((process) => readiness(process).toBe("200 ok"));
    // The scrapes did not pile up behind the outage.
    expect(reads() - readsBefore).toBe(processes.length);
    await inEach((process, kind) =>
      eventually(process.scrape).toMatchObject({ [`ready{process="${kind}"}`]: 1, runs_live: 0 }),
    );
  }
});

test("a worker that has lost only its blocking connections is not ready", async ({ rig }) => {
  const relay = await startRedisRelay(rig.redisUrl);
  const worker = await startMonitored(rig, "worker", { REDIS_URL: relay.url });
  await eventually(relay.sent).toMatch(/bzpopmin\r\n\S+\r\n\S+:desk:marker/);
  relay.cut(/bzpopmin/);
  await readiness(worker).toMatch(/^503 the consumer of "desk" has lost its connection/);
  expect(await worker.scrape()).toMatchObject({ 'ready{process="worker"}': 0, 'redis_up{process="worker"}': 1 });

  relay.restore();
  await readiness(worker).toBe("200 ok");
  expect((await (await rig.client.start("desk", "generate")).result()).stopReason).toBe("done");
});

test("a consumer that is connected but stuck is not ready, while an idle one and a full one are", async ({ rig }) => {
  const held = gate();
  rig.service.respond = () => held.opened;
  const worker = await startMonitored(rig, "worker");
  await rig.client.start("single", null);
  await eventually(() => rig.service.calls).toHaveLength(1);
  // So that the stuck one is the last to have asked for a job.
  await (await rig.client.start("desk", "generate")).result();

  // With a key of the wrong type, every wait for a job fails.
  const marker = `${rig.store.home.queues.prefix}:desk:marker`;
  await rig.store.home.redis.set(marker, "spoilt");
  await readiness(worker).toBe('503 the consumer of "desk" is not asking for jobs');
  await rig.store.home.redis.del(marker);
  await readiness(worker).toBe("200 ok");
  held.open();
});

test("a worker whose heartbeats fail is not ready", async ({ rig }) => {
  const worker = await startMonitored(rig, "worker");
  const { redis, prefix } = rig.store.home;
  await eventually(() => redis.zcard(`${prefix}workers`)).toBe(1);
  const signals = `${prefix}signals:${await redis.zrange(`${prefix}workers`, "0", "0")}`;
  await redis.set(signals, "spoilt");
  await readiness(worker).toBe("503 the heartbeat is stale");
  await redis.del(signals);
  await readiness(worker).toBe("200 ok");
});

test("a consumer whose loop has ended says so, and starts it again", async ({ rig }) => {
  const crash = gate();
  const loop = vi.spyOn(Worker.prototype, "run");
  loop.mockImplementationOnce(() => crash.opened.then(() => Promise.reject(new Error("crash"))));
  const store = await Store.open({ fleet: rig.name, redisUrl: rig.redisUrl, patient: true });
  let taken = 0;
  const consumer = consume(store.home, "desk", async () => void taken++);
  onTestFinished(async () => {
    loop.mockRestore();
    await consumer.close();
    await store.close();
  });
  await consumer.ready;
  await eventually(() => loop).toHaveBeenCalled();

  crash.open();
  await new Promise(setImmediate);
  expect(consumer.problem()).toBe('the consumer of "desk" has stopped');
  store.home.queues.addJob("desk");
  await eventually(() => taken).toBe(1);
  expect(consumer.problem()).toBeUndefined();
});
