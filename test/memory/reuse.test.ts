import { defineAgent, defineFleet, defineMemory, defineTool, file, type Run } from "purser";
import { scriptedEmbedder, scriptedModel } from "purser/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { collect } from "../support/eventually.js";
import { launch } from "../support/in-process.js";
import { test as onRig } from "../support/rig.js";
import { outputOf } from "../support/team.js";

const HOUR_MS = 3_600_000;
const reuse = { scope: "tenant", ttlMs: HOUR_MS };
const acme = { tenant: "acme" };
const output = z.object({ topic: z.string() });
const answering = (topicOf = () => "cards") =>
  scriptedModel(({ messages }) => ({
    text: JSON.stringify({ topic: topicOf(messages.at(-1).content) }),
    usage: { input: 90, output: 10 },
  }));

async function desk(settings = {}, { model = answering(), embedder, others = [] } = {}) {
  const models = {
    m: { model, price: { input: 1, output: 1 } },
    ...(embedder && { embed: { model: embedder, retry: { attempts: 1 } } }),
  };
  const agent = defineAgent({ role: "desk", model: "m", output, ...settings, reuse: { ...reuse, ...settings.reuse } });
  const fleet = await launch([agent, ...others], { models, cache: Boolean(embedder) });
  const ask = async (input, start = acme) => (await fleet.client.start("desk", input, start)).result();
  return { ...fleet, model, ask };
}

test("the same request is answered from the earlier run, free, until its time is up", async () => {
  const { ask, model, client, clock } = await desk();
  const [first, second] = [await ask("Lost card"), await ask("Lost card")];
  expect(first).not.toHaveProperty("reused");
  expect(second).toMatchObject({
    output: { topic: "cards" },
    reused: { runId: first.runId, similarity: 1 },
    budget: { tokens: { spent: 0 } },
  });
  expect(await client.reuse()).toEqual([
    {
      role: "desk",
      requests: 2,
      hits: 1,
      checks: 0,
      failedChecks: 0,
      measuredError: 0,
      saved: { tokens: 100, usd: 0.0001 },
    },
  ]);
  await clock.advance(HOUR_MS);
  expect(await ask("Lost card")).not.toHaveProperty("reused");
  expect(model.calls).toHaveLength(2);
});

test("nothing is reused across tenants, contexts, files or prompts, nor within a thread", async () => {
  let rule = "Be brief.";
  const { ask } = await desk({ instructions: () => rule });
  const files = (data) => [file({ data: Buffer.from(data), mediaType: "text/plain" })];
  const starts = [
    acme,
    { tenant: "beta" },
    { ...acme, context: { user: 1 } },
    { ...acme, context: { user: 2 } },
    { ...acme, files: files("a") },
    { ...acme, files: files("b") },
  ];
  const reusedIn = async (all) =>
    (await Promise.all(all.map((start) => ask("Lost card", start)))).map(
      ({ reused, error }) => error ?? Boolean(reused),
    );
  for (const start of starts) expect(await reusedIn([start])).toEqual([false]);
  expect(await reusedIn(starts)).toEqual(starts.map(() => true));
  expect(await reusedIn([{ ...acme, thread: "t" }])).toEqual([false]);
  await ask("In a thread", { ...acme, thread: "u" });
  expect(await ask("In a thread")).not.toHaveProperty("reused");
  rule = "Be kind.";
  expect(await reusedIn([acme])).toEqual([false]);
  expect(await ask("Lost card", {})).toMatchObject({ error: { code: "no_scope" } });
});

test("a fleet's cache does not pass on what came from a tenant's memory", async () => {
  const notes = defineMemory({ name: "notes", scope: "tenant" });
  const run = async (ctx) => ({ topic: (await ctx.memory(notes).get("plan"))?.value ?? "none" });
  const { ask, client } = await desk({ run, memory: { read: [notes] }, reuse: { scope: "fleet", allowReads: true } });
  await client.memory("notes", acme).set("plan", "secret");
  await ask("Plan?");
  expect(await ask("Plan?")).toHaveProperty("reused");
  expect(await ask("Plan?", { tenant: "beta" })).toMatchObject({ output: { topic: "none" } });
});

onRig("a new version, prompt or model starts afresh, and live runs go on with `reuse` on or off", async ({ rig }) => {
  const models = (modelId) => ({ m: { model: { ...answering(), modelId } } });
  const waiter = (settings) => defineAgent({ role: "waiter", ...settings, run: (ctx) => ctx.waitFor("go") });
  const agents = (instructions, settings) => [
    defineAgent({ role: "desk", model: "m", instructions, output, reuse }),
    waiter(settings),
  ];
  const deploys = [
    [agents("A", { reuse }), { models: models("a") }],
    [agents("B"), { models: models("a") }],
    [agents("B", { reuse }), { models: models("b") }],
    [agents("B"), { models: models("b"), version: "2" }],
  ];
  let waiting: Run | undefined;
  for (const deploy of deploys) {
    const stop = await rig.localWorker(...deploy);
    const ask = async () => "reused" in (await (await rig.client.start("desk", "Hi", acme)).result());
    expect([await ask(), await ask()]).toEqual([false, true]);
    await waiting?.emit("go", 1);
    if (waiting) expect(await outputOf(waiting)).toBe(1);
    waiting = await rig.client.start("waiter", null, acme);
    await rig.waiting(waiting, "waiter");
    await stop();
  }
});

describe("it is refused for a role that", () => {
  const tool = (effect) => defineTool({ name: "bank", effect, run: () => 1 });
  const notes = defineMemory({ name: "notes", scope: "tenant" });
  const payer = defineAgent({ role: "payer", model: "m", tools: [tool("idempotent")] });
  const middle = defineAgent({ role: "middle", model: "m", handoffs: [payer] });
  const allowReads = { ...reuse, allowReads: true };
  test.for([
    ["has an effect", { tools: [tool()], reuse: allowReads }, /can reach "bank", whose effect/],
    ["reaches one", { delegates: [middle], reuse: allowReads }, /can reach "bank" in "payer"/],
    ["writes a memory", { memory: [notes], reuse: allowReads }, /can reach "remember_notes"/],
    ["reads a tool", { tools: [tool("read")] }, /allowReads/],
    ["reads a memory", { memory: { read: [notes] } }, /allowReads/],
    ["answers in text", { output: undefined }, /Give it `same`/],
    ["answers in a string", { output: z.string() }, /Give it `same`/],
    ["states no scope", { reuse: { ttlMs: 1 } }, /state who shares it/],
    ["names a language model as its embedder", { reuse: { ...reuse, embedder: "m" } }, /is a language model/],
  ])("%s", ([, settings, message]) => {
    const agent = () => defineAgent({ role: "desk", model: "m", output, reuse, ...settings });
    expect(() => defineFleet({ name: "f", agents: [agent()], models: { m: { model: answering() } } })).toThrow(message);
  });
});

describe("an answer is not kept", () => {
  const done = { topic: "done" };
  test("if a delegate's code did what its definition does not show", async () => {
    let sent = 0;
    const mailer = defineAgent({ role: "mailer", run: (ctx) => ctx.step("mail", () => ++sent) });
    const { ask, client } = await desk({
      delegates: [mailer],
      run: async (ctx) => (await ctx.delegate(mailer, null)) && done,
    });
    const { runId } = await ask("Mail");
    await ask("Mail");
    expect(sent).toBe(2);
    expect(await collect(client.run(runId).events())).toContainEqual(
      expect.objectContaining({ code: "not_reusable", message: expect.stringContaining("step mail") }),
    );
  });

  test("if the client had a say in it", async () => {
    const { client } = await desk({ run: async (ctx) => ({ topic: (await ctx.receive()).payload }) });
    for (const topic of ["mine", "yours"]) {
      const run = await client.start("desk", "Hi", acme);
      await run.send(topic);
      expect(await outputOf(run)).toEqual({ topic });
    }
  });

  test("if it was made without a tool that failed", async () => {
    const bank = defineTool({ name: "bank", effect: "read", run: () => Promise.reject(new Error("down")) });
    const { ask } = await desk({
      tools: [bank],
      reuse: { allowReads: true },
      run: (ctx) => ctx.call(bank, {}).catch(() => done),
    });
    await ask("Balance");
    expect(await ask("Balance")).not.toHaveProperty("reused");
  });

  test("if it is a delegate's, and rests on its run's board", async () => {
    const lead = defineAgent({
      role: "lead",
      delegates: ["desk"],
      run: async (ctx, topic) => (await ctx.board.report("topic", topic)) && ctx.delegate("desk", "Topic?"),
    });
    const { client } = await desk(
      { run: async (ctx) => ({ topic: (await ctx.board.get("topic")).value }) },
      { others: [lead] },
    );
    for (const topic of ["a", "b"]) expect(await outputOf(client.start("lead", topic, acme))).toEqual({ topic });
  });
});

test("a delegate's answer is reused too", async () => {
  const lead = defineAgent({ role: "lead", delegates: ["desk"], run: (ctx) => ctx.delegate("desk", "Lost card") });
  const { client, model } = await desk({}, { others: [lead] });
  for (const _ of [1, 2]) expect(await outputOf(client.start("lead", null, acme))).toEqual({ topic: "cards" });
  expect(model.calls).toHaveLength(1);
});

describe("with an embedder", () => {
  const similar = { reuse: { embedder: "embed", maxError: 0.25 } };
  const numberIn = (text) => Number(/\d+/.exec(text)[0]);
  const byTopic = (text) => [
    numberIn(text) % 2,
    1 - (numberIn(text) % 2),
    Math.sin(numberIn(text)) / 5,
    Math.cos(numberIn(text)) / 5,
  ];

  async function askMany(ask, from, to, inputOf = (number) => `Question ${number}`) {
    const results = [];
    for (let number = from; number < to; number += 10)
      results.push(...(await Promise.all(Array.from({ length: 10 }, (_, index) => ask(inputOf(number + index))))));
    return results;
  }

  test("it learns to trust neighbours, checks some, and never crosses a tenant or an id", async () => {
    const model = answering((text) => `topic ${numberIn(text) % 2}`);
    const { ask, client } = await desk(similar, { model, embedder: scriptedEmbedder(byTopic) });
    const inputOf = (number, account = "A17") => ({ text: `Question ${number}`, user: { account } });
    const results = await askMany(ask, 0, 300, inputOf);

    expect(results.map(({ output }) => output.topic)).toEqual(results.map((_, number) => `topic ${number % 2}`));
    expect(results.slice(0, 40).filter(({ reused }) => reused)).toEqual([]);
    const [{ hits, checks, requests }] = await client.reuse();
    expect([requests, hits]).toEqual([300, results.filter(({ reused }) => reused).length]);
    expect(Math.min(hits, checks)).toBeGreaterThan(20);
    expect(await ask(inputOf(300), { tenant: "beta" })).not.toHaveProperty("reused");
    expect(await ask(inputOf(301, "A18"))).not.toHaveProperty("reused");
  });

  test("it does not trust neighbours whose answers differ, however near", async () => {
    const { ask } = await desk(similar, { model: answering((text) => text), embedder: scriptedEmbedder(() => [1, 1]) });
    const results = await askMany(ask, 0, 120, (number) => `Read auth${number}.ts`);
    expect(results.filter(({ reused }) => reused)).toEqual([]);
  });

  test("an embedder that is down, or a `same` that throws, costs only hits", async () => {
    const embedder = scriptedEmbedder((text) => (text === "Down now" ? Promise.reject(new Error("down")) : [1, 1]));
    const same = () => JSON.parse("{");
    const { ask } = await desk({ reuse: { ...similar.reuse, same } }, { embedder });
    for (const input of ["One more", "Two more", "Down now"])
      expect(await ask(input)).toMatchObject({ output: { topic: "cards" } });
    expect(await ask("Down now")).toHaveProperty("reused");
  });
});
