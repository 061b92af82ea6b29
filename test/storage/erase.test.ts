import { createHash } from "node:crypto";
import { digest } from "@purser/core";
import { eraseTenant } from "@purser/store/erasure/erase";
import { relayNotes } from "@purser/store/fleet/webhooks";
import { ArtifactStore } from "@purser/store/run/artifacts";
import { threadKey } from "@purser/store/run/threads";
import { Shard } from "@purser/store/shard";
import { grow } from "@purser/store/shards/growth";
import { expect, vi } from "vitest";
import { eventually } from "../support/eventually.js";
import { codeOf } from "../support/in-process.js";
import { keysLike } from "../support/shards.js";
import { agents, models } from "./fleet.js";
import { cool, dump, HOUR_MS, objectsIn, readAll, test, traces } from "./helpers.js";

// No supervisor is up to send to it.
const webhooks = [{ url: "http://127.0.0.1:9/hook", secretEnv: "HOOK_SECRET", events: ["end"] }];

/** Gives the tenant one of everything, in both places. Its name is the marker in all that it stores. */
async function populate(rig, tenant) {
  const { client } = rig;
  const finish = async (role, options?) => {
    const run = await client.start(role, `${tenant} says`, { tenant, ...options });
    return run.result().then(() => run);
  };
  await client.tenant(tenant).setCaps({ day: { tokens: 1e9 }, runs: 2 });
  await client.schedules.set("daily", { cron: "0 7 1 1 *", role: "echo", input: tenant, tenant });
  const files = [{ data: Buffer.from(tenant.repeat(50)), mediaType: "text/plain" }];
  const outlived = await finish("chat", { thread: "old", files });
  await outlived.delete();
  const moved = await finish("lead", { idempotencyKey: "k" });
  await cool(rig);
  await rig.store.every(async (shard) => {
    for (const name of await shard.redis.zrange(`${shard.prefix}outboxes`, "0", "-1"))
      await relayNotes(rig.store, shard, name);
  });
  const hot = [await finish("lead"), await finish("chat", { thread: "new" }), await finish("cached")];
  const refs = await Promise.all([1, 50_000].map((times) => client.artifacts.put(tenant.repeat(times), { tenant })));
  const live = await Promise.all(
    [1, 2, 3].map(() => client.start("waiter", tenant, { tenant, timeoutMs: 99 * HOUR_MS })),
  );
  live.push(await client.start("echo", tenant, { tenant, thread: "later", at: new Date(Date.now() + 99 * HOUR_MS) }));
  const ids = [outlived, moved, ...hot, ...live].map(({ id }) => id);
  const keys = refs.map((ref) => new ArtifactStore(rig.store, { tenant }).keyOf(ref));
  const threads = ["old", "new", "later"].map((name) => threadKey(name, tenant));
  const hashes = [
    createHash("sha1").update(tenant).digest("hex"),
    digest(tenant),
    digest([tenant]),
    ...keys,
    ...threads,
  ];
  return { moved, live, refs, marks: [tenant, Buffer.from(tenant).toString("base64").slice(0, 8), ...ids, ...hashes] };
}

test.for([1, 3])("on %i shards, erasing leaves no trace of a tenant, and all of another", async (shards, { rig }) => {
  if (shards > rig.store.count) await grow(rig.store, shards);
  await rig.localWorker(agents, { models, webhooks, caps: { eachTenant: { month: { tokens: 1e9 } } } });
  const [kept, doomed] = [await populate(rig, "bystander"), await populate(rig, "marked-one")];
  const tenant = "bystander";
  const readKept = async () => [
    await readAll(rig, kept.moved),
    await rig.client.thread("old", { tenant }).messages(),
    await rig.client.memory("notes", { tenant }).list(),
    await Promise.all(kept.refs.map((ref) => rig.client.artifacts.get(ref, { tenant }))),
    await rig.client.tenant(tenant).spend(),
    // A slice comes and goes.
    (await traces(rig.store, ...kept.marks)).filter((key) => !/ (slices|pool)/.test(key)).sort(),
  ];
  const before = await readKept();
  const found = (await traces(rig.store, ...doomed.marks)).join("\n");
  for (const place of [
    "/runs/",
    "/artifacts/",
    " thread:",
    " memory:",
    " artifact:",
    " breakers",
    " ownCaps",
    " schedules",
    ":spend:",
    " outbox:",
    " bull:webhook",
  ])
    expect(found).toContain(place);

  await rig.client.tenant("marked-one").erase();
  // A deleted schedule's id waits there for a supervisor, which removes its job.
  expect(await traces(rig.store, ...doomed.marks)).toEqual(["0 schedules:due"]);
  expect(await readKept()).toEqual(before);
  expect(await keysLike(rig.store, "erasing")).toEqual([]);
  const again = await rig.client.start("lead", "anew", { tenant: "marked-one", idempotencyKey: "k" });
  expect((await again.result()).stopReason).toBe("done");
});

test("an erasure that was cut off refuses starts, and a supervisor finishes it", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const tenant = "marked-one";
  const runs = await Promise.all(
    Array.from({ length: 150 * rig.store.count }, () => rig.client.start("echo", tenant, { tenant })),
  );
  await Promise.all(runs.map((run) => run.result()));
  await cool(rig);
  const { commit } = Shard.prototype;
  const crash = vi.spyOn(Shard.prototype, "commit").mockImplementation(async function (name, ...rest) {
    const reply = await commit.call(this, name, ...rest);
    if (name === "eraseTenant") throw new Error("crashed");
    return reply;
  });
  await expect(eraseTenant(rig.store, tenant)).rejects.toThrow("crashed");
  crash.mockRestore();
  expect(await codeOf(rig.client.start("echo", 1, { tenant }))).toBe("tenant_erasing");
  expect(await keysLike(rig.store, "stubs")).not.toEqual([]);

  await rig.moveClock(61_000);
  const doctor = rig.spawn(["doctor", "--fleet", rig.name]);
  expect(await doctor.exited).toBe(1);
  expect(doctor.lines.join("\n")).toContain(" erase marked-one --yes");
  await rig.local("supervisor");
  await eventually(() => keysLike(rig.store, "erasing")).toEqual([]);
  expect([await traces(rig.store, tenant), objectsIn(rig.store)]).toEqual([[], {}]);
});

test("each start that races an erasure is refused, erased whole, or whole after it", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const tenant = "marked-one";
  const outcomes = [await rig.client.start("waiter", null, { tenant })];
  let isOver = false;
  const erasing = rig.client
    .tenant(tenant)
    .erase()
    .finally(() => (isOver = true));
  while (!isOver && outcomes.length < 20_000)
    outcomes.push(await rig.client.start("waiter", null, { tenant }).catch(({ code }) => code));
  await erasing;

  const [first, last] = [outcomes.indexOf("tenant_erasing"), outcomes.lastIndexOf("tenant_erasing")];
  expect(first).toBeGreaterThanOrEqual(0);
  const idsOf = (some) => some.flatMap(({ id }) => id ?? []);
  expect(await traces(rig.store, ...idsOf(outcomes.slice(0, first)))).toEqual([]);
  for (const run of outcomes.slice(last + 1)) expect((await run.status()).state).not.toBe("ended");
});

test("threads and artifacts that no list has are found by the runs that the tenant has or had", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const tenant = "marked-one";
  const files = [{ data: Buffer.from("file"), mediaType: "text/plain" }];
  const start = (thread) => rig.client.start("chat", tenant, { tenant, thread, files });
  const runs = await Promise.all(["a", "b"].map(start));
  await Promise.all(runs.map((run) => run.result()));
  // As format 1 left them.
  await rig.store.every(async ({ redis, prefix }) => {
    for (const part of ["threads", "artifacts"])
      for (const key of await redis.keys(`${prefix}tenant:*:${part}`)) await redis.del(key);
    for (const key of await redis.keys(`${prefix}artifact:*`)) await redis.hdel(key, "tenant");
  });
  await runs[0].delete();
  await rig.client.tenant(tenant).erase();
  expect(Object.keys(await dump(rig.store)).filter((key) => /thread|artifact|tenant/i.test(key))).toEqual([]);
});

test("a worker that goes on after its run was erased stores no artifact", async ({ rig }) => {
  const tenant = "marked-one";
  const { id } = await rig.client.start("echo", 1, { tenant });
  await rig.client.tenant(tenant).erase();
  await new ArtifactStore(rig.store, { tenant, run: id, limits: () => ({ artifactBytes: 99 }) }).put(tenant);
  expect(await traces(rig.store, tenant)).toEqual([]);
});

test("`purser erase` needs --yes", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const run = await rig.client.start("echo", 1, { tenant: "acme" });
  await run.result().then(() => cool(rig));
  expect(await rig.spawn(["erase", "acme", "--fleet", rig.name]).exited).toBe(2);
  expect((await run.status()).state).toBe("ended");
  const erase = rig.spawn(["erase", "acme", "--yes", "--json", "--fleet", rig.name]);
  expect(await erase.exited).toBe(0);
  expect(JSON.parse(erase.lines.join(""))).toEqual({ erased: "acme" });
  expect(await traces(rig.store, run.id)).toEqual([]);
});
