import { purge } from "@purser/store/fleet/upkeep";
import { listThreads } from "@purser/store/run/thread-list";
import { threadKey } from "@purser/store/run/threads";
import { reseal } from "@purser/store/sealing/reseal";
import { grow } from "@purser/store/shards/growth";
import { defineAgent } from "purser";
import { expect } from "vitest";
import { shell } from "../cli/helpers.js";
import { dumpOf, newKey, sealedFleet } from "../sealing/helpers.js";
import { collect, eventually } from "../support/eventually.js";
import { codeOf } from "../support/in-process.js";
import { test } from "../support/rig.js";

const echo = defineAgent({ role: "echo", run: (_, input) => input });
const waiter = defineAgent({ role: "waiter", run: (ctx) => ctx.waitFor("go") });
const say = async (client, thread, tenant?) => (await client.start("echo", "Hi", { thread, tenant })).result();
const namesIn = async (client, options = {}) => (await collect(client.threads(options))).map(({ name }) => name);

test("threads are listed across shards, last active first, in full pages that miss none", async ({ rig }) => {
  const { client, store } = rig;
  await grow(store, Math.max(3, store.count));
  await rig.localWorker([echo, waiter]);
  // Started together, many are active in the same millisecond.
  const names = Array.from({ length: 60 }, (_, index) => `chat ${index}`);
  await Promise.all(names.map((name, index) => say(client, name, index % 2 ? "acme" : undefined)));
  await rig.moveClock(1_000);
  const live = await client.start("waiter", null, { thread: "chat 1", tenant: "acme" });

  const pages = [await listThreads(store, { limit: 7 })];
  while (pages.at(-1).more && pages.length < 20)
    pages.push(await listThreads(store, { limit: 7, after: pages.at(-1).cursor }));
  const all = pages.flatMap(({ items }) => items);
  expect(pages.map(({ items }) => items.length)).toEqual([...Array(8).fill(7), 4]);
  expect(all.map(({ name }) => name).sort()).toEqual(names.toSorted());
  expect(all).toEqual(all.toSorted((one, other) => other.activeAt - one.activeAt));
  const activeAt = expect.any(Number);
  expect(all[0]).toEqual({ name: "chat 1", tenant: "acme", role: "waiter", liveRun: live.id, activeAt });
  expect(all[1].expiresAt).toBeGreaterThan(Date.now() + 89 * 86_400_000);
  expect((await namesIn(client, { tenant: "acme" })).sort()).toEqual(names.filter((_, index) => index % 2).sort());
  expect(await codeOf(namesIn(client, { tenant: "" }))).toBe("invalid_option");

  const { stdout } = await shell({ PURSER_FLEET: rig.name }).purser(["threads", "--tenant", "acme"]);
  expect(stdout.split("\n")[1]).toMatch(new RegExp(`^chat 1 +acme +waiter .* ${live.id}$`));
  await live.cancel();
});

test("a thread stays listed after its runs, and its name goes when it is deleted, erased or expires", async ({
  rig,
}) => {
  const { client, store } = rig;
  // The index of runs is left out, as it goes with the runs.
  const stored = async () =>
    (await store.every(({ redis, prefix }) => redis.keys(`${prefix}*[tT]hread*`)))
      .flat()
      .filter((key) => !key.includes(":index:"));
  const stop = await rig.localWorker([echo]);
  const { runId } = await say(client, "kept", "acme");
  await client.run(runId).delete();
  expect(await namesIn(client)).toEqual(["kept"]);
  await client.thread("kept", { tenant: "acme" }).delete();
  expect(await stored()).toEqual([]);
  await stop();

  await rig.localWorker([echo], { threadRetentionMs: 1 });
  await say(client, "brief", "acme");
  await eventually(() => namesIn(client)).toEqual([]);
  await eventually(async () => (await store.every((shard) => purge(shard))) && stored()).toEqual([]);

  // No supervisor has taken this one's name away, and the tenant's other list of threads has forgotten it.
  await say(client, "expired", "bolt");
  await eventually(stored).not.toContainEqual(expect.stringMatching(/:threads$/));
  expect(await stored()).not.toEqual([]);
  await client.tenant("bolt").erase();
  expect(await stored()).toEqual([]);
});

test("a thread's name is sealed, outlasts its key, and cannot be given to another tenant", async () => {
  const fleet = await sealedFleet([echo]);
  const [moving, last] = [`${fleet.key},plain`, newKey()];
  const stop = await fleet.worker("plain");
  const { runId } = await say(await fleet.client("plain"), "MARKER plain", "acme");
  await stop();
  await fleet.worker(moving);
  const client = await fleet.client(moving);
  await client.run(runId).delete();
  await say(client, "MARKER sealed", "acme");
  expect(await dumpOf(fleet)).toContain("MARKER plain");

  for (const keys of [moving, `${last},${fleet.key}`]) expect((await reseal(await fleet.open(keys))).left).toBe(0);
  expect(await dumpOf(fleet)).not.toContain("MARKER");
  expect(await namesIn(await fleet.client(last))).toEqual(["MARKER sealed", "MARKER plain"]);
  expect(await codeOf(namesIn(await fleet.client("plain")))).toBe("unknown_key");

  const [labels, thread] = [`${fleet.prefix}threadLabels`, threadKey("MARKER sealed", "acme")];
  await fleet.redis.hset(labels, thread, (await fleet.redis.hget(labels, thread)).replace("acme", "bolt"));
  const store = await fleet.open(last);
  const reports = [];
  store.report = (message) => reports.push(message);
  expect((await listThreads(store, { limit: 9 })).items).toMatchObject([{ name: "MARKER plain" }]);
  expect(reports).toEqual([expect.stringContaining("A thread is left out")]);
});
