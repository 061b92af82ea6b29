import { contextTool } from "@purser/core";
import { defineAgent, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { z } from "zod";
import { png } from "../simulators/index.js";
import { modelAt, TARGETS } from "../simulators/models.js";
import { cool, dump, sealedTest, test as storageTest } from "../storage/helpers.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { test } from "../support/rig.js";

const price = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const lookup = defineTool({
  name: "lookup",
  description: "Finds a word.",
  effect: "read",
  input: z.object({ word: z.string() }),
  cost: { usd: 0.01 },
  run: ({ word }) => `${word} is a boat`,
});
const wholeCalls = async (run) => Promise.all((await run.calls()).map(({ id }) => run.call(id)));

/** The size of all that recording requests has stored. */
async function recordedBytes({ store }) {
  const kept = Object.entries(await dump(store)).filter(([key]) => /:(requests:\d+|heads)$/.test(key));
  return kept.reduce((sum, [, text]) => sum + text.length, 0);
}

test.for(TARGETS.filter(({ version }) => version === "v3"))(
  "each try is recorded with what $format was sent, and what it billed",
  async (target, { rig }) => {
    const replies = [
      { error: "rate-limit", headers: { "retry-after-ms": "1", "retry-after": "0" } },
      { toolCalls: [{ name: "lookup", args: { word: "ketch" } }] },
      { status: 500 },
      { text: "A boat." },
    ];
    rig.provider.respond = () => replies.shift();
    const agent = defineAgent({
      role: "a",
      model: "m",
      instructions: "Be brief.",
      tools: [lookup],
      maxOutputTokens: 2_000,
    });
    await rig.localWorker([agent], { models: { m: { model: modelAt(rig.provider.url, target), price } } });
    const run = await rig.client.start("a", "What is a ketch?");
    const { budget } = await run.result();
    const calls = await wholeCalls(run);

    expect(calls.map(({ name, state, attempt }) => `${name} ${state} ${attempt}`)).toEqual([
      "m rate_limited 1",
      "m done 2",
      "lookup done 1",
      "m failed 1",
      "m done 2",
    ]);
    const [, first, tool, failure, last] = calls;
    const sent = rig.provider.calls.at(-1);
    expect(last.request).toMatchObject({
      system: sent.system,
      modelId: target.id,
      settings: { maxOutputTokens: 2_000 },
      tools: expect.arrayContaining([expect.objectContaining({ name: "lookup", description: "Finds a word." })]),
      skipped: 0,
      messages: [
        { role: "user", content: "What is a ketch?" },
        { role: "assistant", content: expect.arrayContaining([first.reply.content.at(-1)]) },
        { role: "tool", content: [{ result: "ketch is a boat" }] },
      ],
    });
    expect(failure).toMatchObject({ request: last.request, error: { code: "model_failed" } });
    expect(tool).toMatchObject({
      args: { word: "ketch" },
      result: "ketch is a boat",
      cost: { usd: 0.01, toolCalls: 1 },
    });
    expect(last.reply).toMatchObject({
      content: expect.arrayContaining([{ type: "text", text: "A boat." }]),
      finishReason: "stop",
    });
    expect(last.hold.usd).toBeGreaterThan(last.cost.usd);
    expect(last.cost.tokens).toBe(last.usage.input + last.usage.output);
    expect(calls.reduce((sum, { cost }) => sum + cost.usd, 0)).toBeCloseTo(budget.usd.spent, 9);
    expect(last.startedAt).toBeGreaterThanOrEqual(failure.endedAt);
  },
);

const filler = (name) => `${name} ${"x".repeat(2_000)}`;
const ROUNDS = 30;

test("a long loop stores each message once, though every round is on a worker that has to replay it", async ({
  rig,
}) => {
  const model = scriptedModel(({ messages }) => ({ text: filler(`reply ${messages.length}`) }));
  const agent = defineAgent({
    role: "a",
    async run(ctx) {
      let messages = [];
      for (let round = 0; round < ROUNDS; round++) {
        ({ messages } = await ctx.generate({ model: "m", system: filler("system"), messages, prompt: filler(round) }));
        await ctx.generate({ model: "m", messages, prompt: `Aside ${round}?` });
        await ctx.sleep(1);
      }
    },
  });
  await rig.localWorker([agent], { models: { m: { model } }, cache: false });
  const run = await rig.client.start("a", undefined, { budget: { tokens: 1e8 } });
  expect((await run.result()).stopReason).toBe("done");

  const outline = ({ system, messages }) =>
    [system, ...messages.map(({ content }) => content[0].text ?? content)]
      .join()
      .replace(/x+/g, ({ length }) => length);
  expect((await wholeCalls(run)).map(({ request }) => outline(request))).toEqual(model.calls.map(outline));
  expect(await recordedBytes(rig)).toBeLessThan(1.3 * 2 * ROUNDS * 2_000);
});

test("a thread's turns point to the thread, and say so once it is gone", async ({ rig }) => {
  rig.provider.respond = () => ({ reasoning: { text: "Hm." }, text: filler(`reply ${rig.provider.calls.length}`) });
  const model = modelAt(
    rig.provider.url,
    TARGETS.find(({ format }) => format === "compatible"),
  );
  await rig.localWorker([defineAgent({ role: "a", model: "m" })], { models: { m: { model, price } } });
  const say = async (text) => {
    const run = await rig.client.start("a", text, { thread: "t" });
    await run.result();
    return async () => (await wholeCalls(run))[0].request.messages;
  };
  for (let turn = 0; turn < 12; turn++) await say(filler(turn));
  const read = await say("Last.");

  expect(await read()).toHaveLength(25);
  expect((await read()).filter(({ role }) => role === "user").map(({ content }) => content)).toEqual([
    ...Array.from({ length: 12 }, (_, turn) => filler(turn)),
    "Last.",
  ]);
  expect(await recordedBytes(rig)).toBeLessThan(13 * 3_000);

  await rig.client.thread("t").delete();
  for (let turn = 0; turn < 13; turn++) await say("Another conversation.");
  expect(await read()).toEqual([...Array(24).fill({ role: "gone" }), { role: "user", content: "Last." }]);
});

test("forks store neither their parent's conversation nor its system prompt again", async ({ rig }) => {
  const model = scriptedModel(() => ({ text: "Read." }));
  const reader = defineAgent({ role: "reader", model: "m" });
  const file = { type: "file", mediaType: "image/png", data: Buffer.from(png(4, 4)).toString("base64") };
  const lead = defineAgent({
    role: "lead",
    delegates: [reader],
    async run(ctx) {
      const content = [file, { type: "text", text: filler("book").repeat(5) }];
      await ctx.generate({ model: "m", system: filler("system").repeat(5), messages: [{ role: "user", content }] });
      await Promise.all([1, 2, 3, 4, 5].map((page) => ctx.delegate(reader, `Page ${page}.`, { fork: true })));
    },
  });
  await rig.localWorker([lead, reader], { models: { m: { model } } });
  const run = await rig.client.start("lead", undefined, { budget: { tokens: 1e7 } });
  await run.result();
  const [parent, ...forks] = await wholeCalls(run);

  expect(forks).toHaveLength(5);
  for (const { request } of forks) {
    expect(request.system).toBe(parent.request.system);
    expect(request.messages.slice(0, 1)).toEqual(parent.request.messages);
  }
  const [stored] = parent.request.messages[0].content;
  expect(Buffer.from(await rig.client.artifacts.get(stored.ref)).toString("base64")).toBe(file.data);
  expect(await recordedBytes(rig)).toBeLessThan(30_000);
});

for (const [kind, testOf] of Object.entries({ plain: test, sealed: sealedTest })) {
  testOf(`a ${kind} agent's parallel calls share a message, though the first is never made`, async ({ rig }) => {
    const model = scriptedModel(() => ({ text: "Read." }));
    const book = { role: "user", content: filler("book").repeat(10) } as const;
    const agent = defineAgent({
      role: "a",
      async run(ctx) {
        const ask = (prompt, model = "m") => ctx.generate({ model, messages: [book], prompt });
        const pages = Array.from({ length: 12 }, (_, page) => `Page ${page >> 1}?`);
        await Promise.allSettled([ask("All of it?", "unpriced"), ...pages.map((page) => ask(page))]);
        await ctx.sleep(1);
        await ask("And the end?");
      },
    });
    await rig.localWorker([agent], { models: { m: { model, price }, unpriced: { model } }, cache: false });
    const run = await rig.client.start("a", undefined, { budget: { tokens: 1e7, usd: 100 } });
    await run.result();

    expect(model.calls).toHaveLength(13);
    const requests = (await wholeCalls(run)).map(({ request }) => request.messages);
    expect(requests).toEqual(model.calls.map(({ messages }) => messages));
    expect(await recordedBytes(rig)).toBeLessThan(2 * book.content.length);
    if (kind === "sealed") expect(JSON.stringify(await dump(rig.store))).not.toContain("book xxx");
  });
}

test("each agent of a chain of handoffs points to what the earlier ones said", async ({ rig }) => {
  const LENGTH = 12;
  const model = scriptedModel(({ messages, tools }) => ({
    text: filler(`reply ${messages.length}`),
    toolCalls:
      model.calls.length < LENGTH ? [{ name: tools.find(({ name }) => /desk/.test(name)).name, args: {} }] : [],
  }));
  const desks = Array.from({ length: LENGTH }, (_, at) =>
    defineAgent({ role: `desk${at}`, model: "m", handoffs: [`desk${(at + 1) % LENGTH}`] }),
  );
  await rig.localWorker(desks, { models: { m: { model } } });
  const run = await rig.client.start("desk0", "Help.", { budget: { tokens: 1e7 } });
  expect((await run.result()).lastAgent).toBe(`desk${LENGTH - 1}`);

  const outline = ({ messages }) => messages.map(({ role, content }) => `${role} ${content[0].text?.slice(0, 9)}`);
  const calls = (await wholeCalls(run)).filter(({ kind }) => kind === "model");
  expect(calls.map(({ request }) => outline(request))).toEqual(model.calls.map(outline));
  expect(await recordedBytes(rig)).toBeLessThan(LENGTH * 5_000);
});

test("a stopped reply keeps its lowered limit, and a context tool ends with its agent", async ({ rig }) => {
  const wait = contextTool({ name: "wait", input: z.object({}), perform: (ctx) => ctx.sleep(1e7) });
  const child = defineAgent({ role: "child", tools: [wait], run: (ctx) => ctx.call(wait, {}) });
  const lead = defineAgent({
    role: "lead",
    delegates: [child],
    async run(ctx) {
      await ctx.generate({ model: "m", prompt: "Go on." }).catch(() => {});
      await ctx.sleep(1);
      await ctx.delegate(child, null, { timeoutMs: 300_000 }).catch(() => {});
      await ctx.sleep(1e7);
    },
  });
  const finish = gate();
  rig.provider.respond = () => finish.opened.then(() => ({ text: "Late." }));
  await rig.localWorker([lead, child], { models: { m: { model: modelAt(rig.provider.url, TARGETS[0]), price } } });
  const run = await rig.client.start("lead", undefined, { budget: { tokens: 3_000 }, timeoutMs: 1e8 });
  await eventually(() => rig.provider.calls).toHaveLength(1);
  await run.stopReply();
  const stopped = {
    state: "interrupted",
    request: { settings: { maxOutputTokens: rig.provider.calls[0].body.max_tokens } },
  };
  await eventually(() => wholeCalls(run)).toMatchObject([stopped, { name: "wait", state: "running" }]);
  finish.open();

  await rig.advanceClock(300_001);
  await eventually(() => run.calls()).toMatchObject([{}, { state: "interrupted", endedAt: expect.any(Number) }]);
  expect((await run.status()).state).toBe("running");
  await run.cancel();
});

test("a call in flight, one that is cut short, a context tool and a lowered limit are shown as they were", async ({
  rig,
}) => {
  const finish = gate();
  const slow = contextTool({
    name: "slow",
    input: z.object({ n: z.number() }),
    async perform(ctx, { n }) {
      await ctx.step("wait", () => finish.opened);
      return n + 1;
    },
  });
  rig.provider.respond = () => ({ text: "Half a", finish: "length" });
  const agent = defineAgent({
    role: "a",
    tools: [slow],
    async run(ctx) {
      await ctx.call(slow, { n: 1 });
      await ctx.generate({ model: "m", prompt: "Go on." });
    },
  });
  await rig.localWorker([agent], { models: { m: { model: modelAt(rig.provider.url, TARGETS[0]), price } } });
  const run = await rig.client.start("a", undefined, { budget: { tokens: 3_000 } });
  await eventually(() => wholeCalls(run)).toMatchObject([{ state: "running", endedAt: null, args: { n: 1 } }]);
  finish.open();
  await run.result();

  const [tool, cut] = await wholeCalls(run);
  expect(tool).toMatchObject({ state: "done", result: 2 });
  expect(cut).toMatchObject({ state: "failed", partial: "Half a" });
  expect(cut.request.settings.maxOutputTokens).toBe(rig.provider.calls[0].body.max_tokens);
  expect(cut.request.settings.maxOutputTokens).toBeLessThan(3_000);
  await expect(run.call("none")).rejects.toMatchObject({ code: "unknown_call" });
});

test("credentials among a provider's options are not recorded", async ({ rig }) => {
  const servers = [
    { url: "https://mcp.example.com/s/SECRET?key=SECRET", authorizationToken: "SECRET", headers: { a: "SECRET" } },
    { url: "wss://me:SECRET@mcp.example.com", privateKey: "SECRET", accessKeyId: "SECRET", env: { A: "SECRET" } },
  ];
  const agent = defineAgent({
    role: "a",
    model: "m",
    providerOptions: { other: { servers, budgetTokens: 5, effort: "low" } },
  });
  await rig.localWorker([agent], { models: { m: { model: scriptedModel([{ text: "Hi." }]) } } });
  const run = await rig.client.start("a", "Hi.");
  await run.result();

  expect((await wholeCalls(run))[0].request.settings.providerOptions.other).toMatchObject({
    budgetTokens: 5,
    effort: "low",
  });
  expect(JSON.stringify(await dump(rig.store))).not.toContain("SECRET");
});

for (const [kind, testOf] of Object.entries({ plain: storageTest, sealed: sealedTest })) {
  testOf(
    `a ${kind} run's calls read the same once it has moved to storage, and go when it is deleted`,
    async ({ rig }) => {
      const model = scriptedModel([{ toolCalls: [{ name: "lookup", args: { word: "yawl" } }] }, { text: "A boat." }]);
      const agent = defineAgent({ role: "a", model: "m", instructions: "Sail.", tools: [lookup] });
      await rig.localWorker([agent], { models: { m: { model } } });
      const [run] = [await rig.client.start("a", "Yawl?")];
      await run.result();
      const before = await wholeCalls(run);
      expect(before).toMatchObject([
        { request: { system: expect.stringContaining("Sail.") } },
        { result: "yawl is a boat" },
        { reply: {} },
      ]);
      expect(/Sail\.|Yawl\?/.test(JSON.stringify(await dump(rig.store)))).toBe(kind === "plain");

      await cool(rig);
      expect(Object.keys(await dump(rig.store)).filter((key) => key.includes(run.id))).toEqual([]);
      expect(await wholeCalls(run)).toEqual(before);
      await run.delete();
      await expect(run.calls()).rejects.toMatchObject({ code: "unknown_run" });
    },
  );
}

sealedTest.for(["requests:0", "heads", "journal:0"])("what is moved about in %s is refused", async (part, { rig }) => {
  const agent = defineAgent({
    role: "a",
    async run(ctx) {
      for (const system of ["One.", "Two."]) await ctx.generate({ model: "m", system, prompt: system });
    },
  });
  await rig.localWorker([agent], { models: { m: { model: scriptedModel(() => ({ text: "Yes." })) } } });
  const run = await rig.client.start("a");
  await run.result();
  const { redis, prefix } = await rig.store.shardOf(run.id);
  const key = `${prefix}run:${run.id}:${part}`;
  if (part === "heads") {
    const [[one, first], [other, second]] = Object.entries(await redis.hgetall(key));
    await redis.hset(key, one, second, other, first);
  } else await redis.lset(key, part === "journal:0" ? 1 : 0, await redis.lindex(key, -1));

  await expect(run.call((await run.calls())[0].id)).rejects.toMatchObject({ code: "tampered" });
});
