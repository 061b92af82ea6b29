import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync } from "node:zlib";
import { openClient } from "@purser/client";
import { recordRun, startReplay } from "@purser/control";
import { ArtifactStore } from "@purser/store/run/artifacts";
import { readSetting } from "@purser/store/run/journals";
import { readContext } from "@purser/store/run/runs";
import { readOrder } from "@purser/store/run/streams";
import { reseal } from "@purser/store/sealing/reseal";
import { Store } from "@purser/store/store";
import { defineAgent } from "purser";
import { expect, onTestFinished } from "vitest";
import { traces as formsOf, newKey } from "../sealing/helpers.js";
import { codeOf } from "../support/in-process.js";
import { keysLike, purgeAll } from "../support/shards.js";
import { agents, models } from "./fleet.js";
import { cool, countStubs, objectsIn, readAll, settleStorage, sealedTest as test, traces } from "./helpers.js";

const M = "MARKER-the-cat-sat-on-it";

const keeper = defineAgent({
  role: "keeper",
  model: "small",
  async run(ctx, input) {
    await ctx.generate({ prompt: input });
    await ctx.board.set(M, input, { expectedVersion: 0 });
    await ctx.board.append(`list ${M}`, input);
    await ctx.board.document(`text ${M}`).edit([{ find: "", replace: M }]);
    const refs = await Promise.all([1, 20, 20_000].map((times) => ctx.artifacts.put(M.repeat(times))));
    const { reason } = await ctx.approval({ summary: M });
    return { refs, heard: [ctx.context, reason, (await ctx.receive()).payload, await ctx.waitFor(M)] };
  },
});

async function finished({ client }, role, input, options?) {
  const run = await client.start(role, input, options);
  await run.result();
  return run;
}

test("a marker is in neither place once its run has moved, and every reader gets it back", async ({ rig }) => {
  const { client, store } = rig;
  const tenant = "acme";
  await settleStorage(store);
  await rig.localWorker([keeper], { models });
  const run = await client.start("keeper", M, { tenant, thread: M, context: M, messageId: M, idempotencyKey: M });
  await run.send(M, { idempotencyKey: M });
  const [question] = await rig.questions(1);
  await client.approvals.decide(question.id, { approved: true, reason: M });
  await run.emit(M, M);
  const { refs, heard } = (await run.result()).output;
  expect(heard).toEqual([M, M, M, M]);
  await rig.moveClock(61_000).then(() => purgeAll(store));
  const read = async () => ({
    all: await readAll(rig, run),
    context: await readContext(store, run.id),
    setting: await readSetting(store, run.id),
    order: await readOrder(store, run.id, 1),
    late: await client.approvals.decide(question.id, { approved: false }),
    artifacts: await Promise.all(refs.map((ref) => client.artifacts.get(ref, { tenant }))),
  });
  const before = await read();
  expect(before).toMatchObject({ context: M, setting: { tenant }, order: { input: M } });
  expect(before.all.board.entries.at(-1)).toMatchObject({ kind: "document", value: M });

  await cool(rig);
  const kinds = Object.keys(objectsIn(store)).map((path) => path.split("/")[2]);
  expect(kinds.sort()).toEqual(["artifacts", "artifacts", "runs"]);
  expect(await traces(store, ...formsOf(M), ...refs.map((ref) => ref.slice(-40)))).toEqual([]);
  expect(await read()).toEqual(before);
  expect((await (await startReplay(store, await recordRun(store, run.id))).result()).output).toEqual({ refs, heard });
});

test("a moved run is continued, with its context and an event that came late", async ({ rig }) => {
  await rig.localWorker([defineAgent({ role: "lead", run: async (ctx) => [ctx.context, await ctx.waitFor("go")] })]);
  const run = await rig.client.start("lead", null, { context: M });
  await rig.waiting(run, "lead");
  await run.cancel();
  await cool(rig);
  expect(await countStubs(rig.store)).toBe(1);
  await run.emit("go", "paid");
  expect((await (await run.continue()).result()).output).toEqual([M, "paid"]);
});

test("an object that was altered or swapped is refused, even where it has only figures", async ({ rig }) => {
  const { client, store } = rig;
  await rig.localWorker(agents, { models });
  const [run, other] = [await finished(rig, "chat", "one"), await finished(rig, "chat", "two")];
  const ref = await client.artifacts.put(randomBytes(4_000_000));
  await cool(rig);
  const texts = objectsIn(store);
  const nameOf = (pattern) => Object.keys(texts).find((path) => new RegExp(pattern).test(path));
  const bytesOf = (pattern) => readFileSync(join(store.storage.location, nameOf(pattern)));
  async function codeWith(pattern, bytes, read) {
    const [path, own] = [join(store.storage.location, nameOf(pattern)), bytesOf(pattern)];
    writeFileSync(path, bytes);
    store.storage.cache.clear();
    return codeOf(read()).finally(() => writeFileSync(path, own));
  }
  const cheaper = brotliCompressSync(texts[nameOf(run.id)].replaceAll('"tokens":7', '"tokens":1'));
  const [ledger, artifact] = [() => rig.ledger(run), () => new ArtifactStore(store, {}).get(ref)];
  expect([
    await codeWith(run.id, cheaper, ledger),
    await codeWith(run.id, bytesOf(other.id), ledger),
    await codeWith(run.id, "garbage", ledger),
    await codeWith("artifacts/.*/0$", bytesOf("artifacts/.*/1$"), artifact),
    await codeWith("artifacts/.*/head$", bytesOf(run.id), artifact),
  ]).toEqual(Array(5).fill("tampered"));
  expect([(await ledger()).length, (await artifact()).length]).toEqual([1, 4_000_000]);
});

test("`purser seal` counts an artifact that was altered in storage, and reseals the others", async ({ rig }) => {
  const { client, store } = rig;
  await settleStorage(store);
  await client.artifacts.put("a".repeat(300_000));
  const [altered] = Object.keys(objectsIn(store));
  writeFileSync(join(store.storage.location, altered), "garbage");
  await client.artifacts.put("b".repeat(300_000));
  const rotated = await Store.open({ ...store.options, keys: `${newKey()},${process.env.PURSER_KEYS}` });
  onTestFinished(() => rotated.close());
  expect(await reseal(rotated)).toMatchObject({ resealed: { artifacts: 1 }, left: 1 });
});

test.for(["its keys", "no key"])("a process with %s erases all that a sealed tenant has", async (has, { rig }) => {
  const { client, store } = rig;
  const tenant = "marked-one";
  await rig.localWorker(agents, { models });
  const files = [{ data: Buffer.from(M.repeat(50)), mediaType: "text/plain" }];
  const runs = [await finished(rig, "lead", M, { tenant, idempotencyKey: M })];
  runs.push(await finished(rig, "chat", M, { tenant, thread: M, files }), await finished(rig, "cached", M, { tenant }));
  await cool(rig);
  for (const times of [1, 20_000]) await client.artifacts.put(M.repeat(times), { tenant });
  await client.schedules.set("daily", { cron: "0 7 1 1 *", role: "echo", tenant });
  runs.push(await client.start("waiter", M, { tenant }));
  const kinds = ["thread:*", "memory:*", "memories:*", "artifact:*", "tenant:*", "stubs", "schedules"];
  const found = () => Promise.all(kinds.map(async (kind) => (await keysLike(store, kind)).length > 0 && kind));
  expect(await found()).toEqual(kinds);

  const keyless = await Store.open({ ...store.options, keys: "plain" });
  onTestFinished(() => keyless.close());
  await (has === "no key" ? openClient(keyless) : client).tenant(tenant).erase();
  expect((await found()).filter(Boolean)).toEqual([]);
  expect([objectsIn(store), await traces(store, tenant, ...runs.map(({ id }) => id))]).toEqual([{}, []]);
});
