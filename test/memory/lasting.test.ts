import { recordRun, startReplay } from "@purser/control";
import { defineAgent, defineMemory } from "purser";
import { describe, expect, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { codeOf } from "../support/in-process.js";
import { test as onRig } from "../support/rig.js";
import { outputOf, serve } from "../support/team.js";
import { withMemory } from "./helpers.js";

const HOUR_MS = 3_600_000;
const acme = { tenant: "acme" };
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

test("of two runs that read a count and write one more, the second is refused", async () => {
  const { begin, acme: notes } = await withMemory();
  await notes.set("count", 5);
  const runs = await times(2, () =>
    begin("clerk", async (memory, ctx) => {
      const { value } = await memory.get("count");
      await ctx.waitFor("go");
      return (await memory.set("count", value + 1)).ok;
    }),
  );
  for (const run of runs) await eventually(async () => (await run.status()).waitingFor).toEqual(["go"]);
  const accepted = [];
  for (const run of runs) accepted.push(await run.emit("go").then(() => outputOf(run)));
  expect(accepted).toEqual([true, false]);
});

test.for([
  ["user + undefined", ({ context }) => `user${context.id}`],
  ["undefined twice", ({ context }) => `${context.org}${context.id}`],
  ["user:NaN", ({ context }) => `user:${Number(context.id)}`],
])("a key made of a missing value is no scope: %s", async ([, scope]) => {
  const { as } = await withMemory({ scope });
  expect(await as("clerk", (memory) => codeOf(memory.set("card", "4242")), { ...acme, context: {} })).toBe("no_scope");
});

onRig("a run that used its thread's memory can be replayed", async ({ rig }) => {
  const notes = defineMemory({ name: "notes", scope: "thread" });
  await serve(rig, [defineAgent({ role: "clerk", memory: [notes], run: (ctx) => ctx.memory(notes).set("a", 1) })]);
  const run = await rig.client.start("clerk", null, { thread: "t" });
  const original = await outputOf(run);
  expect(await outputOf(startReplay(rig.store, await recordRun(rig.store, run.id)))).toEqual(original);
});

describe("a run that goes on", () => {
  async function goOn(handler) {
    let isDown = true;
    const { begin, acme: notes, client } = await withMemory();
    const work = (ctx) => ctx.step("work", () => (isDown ? Promise.reject(new Error("down")) : 1));
    const run = await begin("clerk", (memory, ctx) => handler(memory, () => work(ctx)));
    expect(await run.result()).toMatchObject({ error: { code: "step_failed" } });
    isDown = false;
    const next = await run.continue();
    let questions = 0;
    for await (const { type, id } of next.events())
      if (type === "approval" && ++questions) await client.approvals.decide(id, { approved: true });
    return { questions, value: (await notes.get("key")).value };
  }

  test("does not take another update of the key for its own", async () => {
    const note = (memory, word) => memory.update("key", (all = []) => [...all, word]);
    const found = await goOn(async (memory, work) => {
      await work().catch((error) => note(memory, "failed").then(() => Promise.reject(error)));
      await note(memory, "paid");
    });
    expect(found).toEqual({ questions: 2, value: ["failed", "paid"] });
  });

  test("asks before it rests on a write that the failure undid", async () => {
    const found = await goOn(async (memory, work) => {
      await memory.update("key", (stock = 10) => stock - 1);
      await work().catch((error) => memory.update("key", (stock) => stock + 1).then(() => Promise.reject(error)));
    });
    expect(found.questions).toBe(1);
  });
});

test("an update keeps the confidence of the client's entry", async () => {
  const { as, acme: notes } = await withMemory({ onConflict: "confidence" });
  await notes.set("tea", "green");
  await as("boss", (memory) => memory.update("tea", (tea) => `${tea}, no sugar`));
  expect(await as("temp", (memory) => memory.set("tea", "black", { confidence: 0 }))).toMatchObject({ ok: false });
});

test("a write that agrees with the entry renews it", async () => {
  const { as, acme: notes, clock } = await withMemory({ onConflict: { authority: ["boss"] }, ttlMs: HOUR_MS });
  await as("boss", (memory) => memory.set("tea", "green"));
  await clock.advance(0.9 * HOUR_MS);
  expect(await as("clerk", (memory) => memory.set("tea", "green"))).toMatchObject({ ok: true });
  await clock.advance(0.2 * HOUR_MS);
  expect(await notes.get("tea")).toMatchObject({ value: "green" });
});

test("old losers are dropped while the entry stands", async () => {
  const { acme: notes, clock } = await withMemory();
  await notes.set("tea", "green");
  const lose = (count) => times(count, () => notes.set("tea", "black", { expectedVersion: 0 }));
  await lose(1_010);
  await clock.advance(30 * 24 * HOUR_MS);
  await lose(30);
  expect((await notes.history("tea")).length).toBeLessThanOrEqual(1_001);
});
