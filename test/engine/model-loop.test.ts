import { defineAgent, defineTool, type Message } from "purser";
import { type ScriptedModel, scriptedModel } from "purser/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { never } from "../support/gate.js";
import { codeOf, launch, runOnce } from "../support/in-process.js";

const add = defineTool({
  name: "add",
  description: "Adds.",
  effect: "read",
  input: z.object({ a: z.number(), b: z.number() }),
  run: ({ a, b }) => a + b,
});
const addCall = { name: "add", args: { a: 1, b: 2 } };
const using = (model: ScriptedModel) => ({ input: "Go.", models: { small: { model } } });
const lastMessage = (model: ScriptedModel): Message | undefined => model.calls.at(-1)?.messages.at(-1);

test("a model uses its tools and delegates, and never sees the run's context", async () => {
  const model = scriptedModel([
    { toolCalls: [addCall, { name: "shout", args: { value: "hi" } }, { name: "free", args: { task: "rest" } }] },
    { text: '```json\n{"sum":3}\n```' },
  ]);
  const shout = defineAgent({ role: "shout", input: z.string(), run: (_, text) => text.toUpperCase() });
  const free = defineAgent({ role: "free", run: (_, task) => ({ task }) });
  const lead = defineAgent({
    role: "lead",
    model: "small",
    instructions: (input, { tenant }) => `The task is: ${input} It is for ${tenant}.`,
    output: z.object({ sum: z.number() }),
    tools: [add],
    delegates: [shout, free],
  });
  const { output } = await runOnce([lead, shout, free], {
    ...using(model),
    tenant: "acme",
    context: { user: "hidden-user" },
  });

  expect(output).toEqual({ sum: 3 });
  expect(model.calls).toHaveLength(2);
  expect(model.calls[0]).toMatchObject({
    system: expect.stringContaining("The task is: Go. It is for acme."),
    tools: [{ name: "add", description: "Adds." }, { name: "shout" }, { name: "free" }, { name: "read_artifact" }],
    maxOutputTokens: 4_096,
  });
  expect(lastMessage(model)?.content).toMatchObject([{ result: 3 }, { result: "HI" }, { result: { task: "rest" } }]);
  expect(JSON.stringify(model.calls)).not.toContain("hidden-user");
});

test("bad arguments, unknown tools and failures each go back to the model as that call's result", async () => {
  const broken = defineTool({ name: "broken", run: () => Promise.reject(new Error("disk full")) });
  const quitter = defineAgent({
    role: "quitter",
    run: (ctx) => ctx.partial("half").then(() => Promise.reject(new Error("gave up"))),
  });
  const calls = [
    { name: "add", args: { a: "one" } },
    { name: "subtract" },
    { name: "broken" },
    { name: "quitter", args: { task: "try" } },
    { name: "quitter", args: null },
  ];
  const model = scriptedModel([{ toolCalls: calls }, { text: "Sorry." }]);
  const lead = defineAgent({ role: "lead", model: "small", tools: [add, broken], delegates: [quitter] });

  expect((await runOnce([lead, quitter], using(model))).output).toBe("Sorry.");
  expect(lastMessage(model)?.content).toMatchObject(
    [
      expect.stringMatching(/a: .*number/),
      expect.stringMatching(/no tool "subtract".*add, broken/),
      "disk full",
      { error: expect.stringContaining("gave up"), partial: "half" },
      expect.stringContaining("not valid"),
    ].map((result, index) => ({ id: `call_1_${index}`, result, isError: true })),
  );
});

test("an answer that fails its schema is sent back twice, and no more", async () => {
  const lead = defineAgent({ role: "lead", model: "small", output: z.object({ sum: z.number() }) });
  const bad = [{ text: "three" }, { text: '{"sum":"3"}' }];
  const mended = scriptedModel([...bad, { text: '{"sum":3}' }]);
  const stubborn = scriptedModel([...bad, ...bad]);

  expect((await runOnce([lead], using(mended))).output).toEqual({ sum: 3 });
  expect(lastMessage(mended)?.content).toMatch(/sum: .*number/);
  expect((await runOnce([lead], using(stubborn))).error?.code).toBe("invalid_output");
  expect(stubborn.calls).toHaveLength(3);
});

test.for([
  { source: "the fleet's limit", maxRounds: undefined, calls: 4 },
  { source: "its own maxRounds", maxRounds: 2, calls: 2 },
])("a model that never answers is stopped at $source, with its last remark", async ({ maxRounds, calls }) => {
  const model: ScriptedModel = scriptedModel(() => ({
    text: `Round ${model.calls.length}.`,
    toolCalls: [{ name: "add", args: { a: model.calls.length, b: 1 } }],
  }));
  const lead = defineAgent({ role: "lead", model: "small", tools: [add], maxRounds });

  const result = await runOnce([lead], { ...using(model), limits: { rounds: 4 } });
  expect(result).toMatchObject({ stopReason: "limit_reached", partial: `Round ${calls}.` });
  expect(model.calls).toHaveLength(calls);
});

test("an empty tool budget ends the loop instead of going back to the model", async () => {
  const model = scriptedModel(() => ({ toolCalls: [addCall] }));
  const lead = defineAgent({ role: "lead", model: "small", tools: [add] });

  expect((await runOnce([lead], { ...using(model), budget: { toolCalls: 1 } })).stopReason).toBe("budget_exhausted");
  expect(model.calls).toHaveLength(2);
});

test("generate runs a tool loop, sums its usage, and takes its own messages back", async () => {
  const model = scriptedModel([
    { toolCalls: [addCall], usage: { input: 10, output: 1, cacheWrite: 4 } },
    { text: "Three.", usage: { input: 20, output: 2, cacheRead: 4 } },
    { text: '{"value":[3]}' },
  ]);
  const lead = defineAgent({
    role: "lead",
    tools: [add],
    async run(ctx) {
      const first = await ctx.generate({ model: "small", system: "Be brief.", prompt: "1+2?", tools: [add] });
      await ctx.sleep(0);
      const { messages, ...rest } = first;
      const output = z.array(z.number());
      const second = await ctx.generate({ model: "small", messages, prompt: "List it.", output, maxOutputTokens: 9 });
      return [rest, second.output];
    },
  });

  const usage = { input: 30, output: 3, cacheRead: 4, cacheWrite: 4 };
  const { output } = await runOnce([lead], using(model));
  expect(output).toEqual([{ text: "Three.", output: "Three.", finishReason: "stop", usage }, [3]]);
  expect(model.calls.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([4_096, 4_096, 9]);
  expect(model.calls[2]?.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant", "user"]);
});

test("generate refuses a bad request before any call", async () => {
  const model = scriptedModel([]);
  const lead = defineAgent({
    role: "lead",
    run: async (ctx) => [
      await codeOf(ctx.generate({ prompt: "no model named" })),
      await codeOf(ctx.generate({ model: "large", prompt: "hi" })),
      await codeOf(ctx.generate({ model: "small" })),
      await codeOf(ctx.generate({ model: "small", prompt: "hi", tools: [add] })),
    ],
  });

  const { output } = await runOnce([lead], using(model));
  expect(output).toEqual(["unknown_model", "unknown_model", "invalid_option", "not_allowed"]);
  expect(model.calls).toEqual([]);
});

test("a model sees the messages as they were when generate was called", async () => {
  const model = scriptedModel(() => ({ text: "ok" }));
  const lead = defineAgent({
    role: "lead",
    model: "small",
    async run(ctx) {
      const message = { role: "user" as const, content: "" };
      await Promise.all(
        ["one", "two"].map((content) => ctx.generate({ messages: [Object.assign(message, { content })] })),
      );
    },
  });
  await runOnce([lead], using(model));

  expect(model.calls.map(({ messages }) => messages[0]?.content)).toEqual(["one", "two"]);
});

test("a model that is busy is tried again after each backoff, for free", async () => {
  const model: ScriptedModel = scriptedModel(() => {
    if (model.calls.length === 3) return { text: "ok", usage: { input: 7, output: 3 } };
    throw Object.assign(new Error("overloaded"), { statusCode: 503 });
  });
  const { client, clock } = await launch([defineAgent({ role: "lead", model: "small" })], {
    models: { small: { model } },
  });
  const run = await client.start("lead", "Go.");
  await clock.advance(30_000);
  await clock.advance(30_000);

  expect(await run.result()).toMatchObject({ output: "ok", budget: { tokens: { spent: 10 } } });
});

test("a model that hangs is given up at the timeout, and booked at its hold", async () => {
  const small = { model: scriptedModel(never), countInputTokens: () => 6, maxOutputTokens: 4, retry: { attempts: 1 } };
  const lead = defineAgent({ role: "lead", model: "small" });

  expect(await runOnce([lead], { models: { small }, limits: { modelTimeoutMs: 20 } })).toMatchObject({
    error: { code: "model_timeout", message: expect.stringContaining("limits.modelTimeoutMs") },
    budget: { tokens: { spent: 10, held: 0 } },
  });
});

test("no call is made if its input cannot be counted", async () => {
  const model = scriptedModel([{ text: "ok" }]);
  const small = { model, countInputTokens: () => Number.NaN, retry: { attempts: 1 } };
  const { error } = await runOnce([defineAgent({ role: "lead", model: "small" })], { models: { small } });

  expect(error?.message).toContain("countInputTokens");
  expect(model.calls).toEqual([]);
});
