import { startWatchdog } from "@purser/control";
import { createLogger } from "@purser/core/log";
import { reseal } from "@purser/store/sealing/reseal";
import { defineAgent, defineMemory, file } from "purser";
import { scriptedEmbedder, scriptedModel } from "purser/testing";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { codeOf } from "../support/in-process.js";
import { startPurser } from "../support/purser-process.js";
import { outputOf, team } from "../support/team.js";
import { dumpOf, newKey, sealedFleet, traces } from "./helpers.js";

const echo = defineAgent({ role: "echo", run: async (ctx, input) => [input, await ctx.waitFor("go")] });
const redisUrl = process.env.PURSER_TEST_REDIS_URL;

test.for(["", "secret", `${newKey()} ${newKey()}`, Buffer.alloc(16).toString("base64"), "ab".repeat(32)])(
  "PURSER_KEYS of %j is refused, and not repeated",
  async (keys) => {
    const { message } = await (await sealedFleet([echo])).client(keys).catch((error) => error);
    expect(message).toMatch(/PURSER_KEYS is (empty|not a key)/);
    expect(keys && message.includes(keys)).toBeFalsy();
  },
);

test.for(["another key", "no key"])("a worker with %s parks a run, and one with its key finishes it", async (kind) => {
  const fleet = await sealedFleet([echo]);
  const [added, lacking] = [newKey(), kind === "no key" ? "plain" : fleet.key];
  const client = await fleet.client(` ${added} ,\n${fleet.key}\n`);
  const stop = await fleet.worker(lacking);
  const run = await client.start("echo", "hello");
  await run.emit("go", 1);
  await eventually(() => run.status()).toMatchObject({
    state: "parked",
    agents: [{ note: expect.stringContaining("PURSER_KEYS") }],
  });
  await stop();
  await fleet.worker(`${fleet.key},${added}`);
  expect(await outputOf(run)).toEqual(["hello", 1]);
  expect(await codeOf((await fleet.client(lacking)).run(run.id).result())).toBe("unknown_key");
});

test("a memory under a key that the worker lacks parks the run too", async () => {
  const notes = defineMemory({ name: "notes", scope: "fleet" });
  const fleet = await sealedFleet([
    defineAgent({ role: "lead", memory: [notes], run: (ctx) => ctx.memory(notes).get("a") }),
  ]);
  const [stop, both] = [await fleet.worker(), `${newKey()},${fleet.key}`];
  await (await fleet.client(both)).memory("notes").set("a", 1);
  const run = await (await fleet.client()).start("lead", null);
  await eventually(() => run.status()).toMatchObject({ state: "parked" });
  await stop();
  await fleet.worker(both.split(",").reverse().join());
  expect(await outputOf(run)).toMatchObject({ value: 1 });
});

test("a watchdog and a supervisor with no key still end deadlocks and loops", async () => {
  const bounce = (to) => async (ctx) => {
    for (await ctx.send(to, "again"); ; await ctx.send(to, "again"))
      await ctx.receive().then(() => ctx.board.report("same", 1));
  };
  for (const [members, ending] of [
    [{ a: (ctx) => ctx.ask("b"), b: (ctx) => ctx.ask("a") }, /deadlock/],
    [{ a: bounce("b"), b: bounce("a") }, /message_loop/],
  ]) {
    const fleet = await sealedFleet(team(members));
    await Promise.all([fleet.worker(), fleet.supervisor("plain")]);
    onTestFinished(
      (await startWatchdog({ fleet: fleet.name, redisUrl, keys: "plain", log: createLogger("silent") })).stop,
    );
    expect(JSON.stringify(await outputOf((await fleet.client()).start("lead", null)))).toMatch(ending);
  }
});

test.for(["plain", "an old key"])(
  "a fleet moves from %s to a new key with its live runs and all that it keeps",
  async (from) => {
    const M = "MARKER-of-the-older-data";
    const notes = defineMemory({ name: "notes", scope: "fleet", embedder: "embed" });
    const [model, embedder] = [scriptedModel(() => ({ text: M })), scriptedEmbedder()];
    const desk = defineAgent({ role: "desk", model: "m" });
    const cached = defineAgent({ role: "cached", reuse: { scope: "fleet", ttlMs: 1e9 }, run: () => [M] });
    const counter = defineAgent({
      role: "counter",
      memory: [notes],
      run: async (ctx) =>
        (await ctx.memory(notes).update(M, (count = 0) => count + 1)) && (await ctx.memory(notes).search(M))[0].value,
    });
    const fleet = await sealedFleet([desk, counter, cached, echo], {
      models: { m: { model }, embed: { model: embedder } },
    });
    const [old, fresh] = [from === "plain" ? "plain" : fleet.key, newKey()];
    const ids = [];
    let [ref, waiting] = ["", ""];
    for (const [step, keys] of [old, `${old},${fresh}`, `${fresh},${old}`, fresh].entries()) {
      const [stop, client] = [await fleet.worker(keys), await fleet.client(keys)];
      const finish = async (...args) => {
        const run = await client.start(...args);
        ids.push(run.id);
        return run.result();
      };
      if (step === 0) {
        ref = await client.artifacts.put(M);
        await client.schedules.set("daily", { cron: "0 0 1 1 *", role: "desk", input: M });
      }
      const files = step === 0 ? [file({ data: Buffer.from(M.repeat(2)), mediaType: "text/plain" })] : undefined;
      expect((await finish("desk", M, { thread: "t", files, messageId: `${M}${step}` })).output).toBe(M);
      expect(model.calls.at(-1).messages).toHaveLength(2 * step + 1);
      expect(JSON.stringify(model.calls.at(-1).messages[0])).toContain(btoa(M.repeat(2)));
      expect((await finish("counter", null)).output).toBe(step + 1);
      expect("reused" in (await finish("cached", M))).toBe(step > 0);
      expect([await client.artifacts.get(ref), (await client.schedules.list())[0].input]).toEqual([M, M]);
      expect(await client.memory("notes").history(M)).toHaveLength(step + 1);
      if (step < 3) {
        const { id } = await client.start("echo", M, { idempotencyKey: "once" });
        waiting ||= id;
        expect(id).toBe(waiting);
      }
      if (step === 2) {
        await client.run(waiting).emit("go", 1);
        expect(await outputOf(client.run(waiting))).toEqual([M, 1]);
        const store = await fleet.open(keys);
        expect(await reseal(store)).toMatchObject({
          resealed: { threads: 4, artifacts: 2, schedules: 1 },
          left: 0,
          olderRuns: from === "plain" ? 7 : 10,
        });
        for (const id of [waiting, ...ids.slice(0, from === "plain" ? 6 : 9)]) await client.run(id).delete();
        const command = startPurser(["seal", "--fleet", fleet.name], { REDIS_URL: redisUrl, PURSER_KEYS: keys });
        expect(await command.exited).toBe(0);
      }
      await stop();
    }
    const dump = await dumpOf(fleet);
    expect(traces(M).filter((text) => dump.includes(text))).toEqual([]);
    expect(embedder.calls).toHaveLength(8);
  },
);
