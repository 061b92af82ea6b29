import { contextTool } from "@purser/core";
import { generateText, stepCountIs } from "ai";
import { defineAgent, defineFleet } from "purser";
import { scriptedModel, testFleet } from "purser/testing";
import { expect } from "vitest";
import { z } from "zod";
import { collect } from "../support/eventually.js";
import { test } from "../support/rig.js";
import { outputOf, start } from "../support/team.js";

const add = contextTool({
  name: "add",
  input: z.object({ amount: z.number() }),
  async perform(ctx, { amount }) {
    if (amount < 0) throw new Error("Too little.");
    await ctx.sleep(1);
    return (await ctx.board.update<number>("sum", (sum = 0) => sum + amount)).value;
  },
});
const tools = [add];
const adding = (...amounts) =>
  scriptedModel([...amounts.map((amount) => ({ toolCalls: [{ name: "add", args: { amount } }] })), { text: "ok" }]);
const resultsOf = (model) =>
  model.calls.at(-1).messages.flatMap(({ role, content }) => (role === "tool" ? content : []));

const DRIVERS = {
  "a model-driven agent": undefined,
  "ctx.generate": async (ctx) => (await ctx.generate({ prompt: "Go.", tools })).text,
  "the SDK's loop": async (ctx) =>
    (await generateText({ model: ctx.model(), tools: ctx.tools(), prompt: "Go.", stopWhen: stepCountIs(9) })).text,
};

test.for(Object.keys(DRIVERS))(
  "in %s a tool takes steps of its own, and its errors are shown",
  async (name, { rig }) => {
    const model = adding(2, 2, "two", -1);
    const agent = defineAgent({ role: "lead", model: "small", tools, run: DRIVERS[name] });
    const run = await start(rig, [agent], { models: { small: { model } } });

    expect(await run.result()).toMatchObject({ output: "ok", budget: { toolCalls: { spent: 3 } } });
    expect(resultsOf(model)).toMatchObject([
      { result: 2 },
      { result: 4 },
      { isError: true, result: expect.stringContaining("amount") },
      { isError: true, result: "Too little." },
    ]);
    const events = (await collect(run.events())).filter(({ type }) => type.startsWith("tool_"));
    expect(events).toMatchObject([
      ...[2, 4].flatMap((result) => [{ tool: "add", args: { amount: 2 } }, { result }]),
      { type: "tool_call" },
      { ok: false },
    ]);
  },
);

const caller = defineAgent({ role: "lead", tools, run: (ctx) => ctx.call(add, { amount: 3 }) });

test("code can call one, unless the fleet denies it", async ({ rig }) => {
  const stop = await rig.localWorker([caller]);
  await rig.local("supervisor");
  expect(await outputOf(rig.client.start("lead", null))).toBe(3);
  await stop();
  await rig.localWorker([caller], { deniedTools: ["add"] });
  expect(await outputOf(rig.client.start("lead", null))).toMatchObject({ code: "not_allowed" });
});

test("the test kit can replace one", async ({ rig, onTestFinished }) => {
  const fleet = defineFleet({ name: rig.name, agents: [caller] });
  const kit = await testFleet(fleet, { tools: { add: () => 7 } });
  onTestFinished(() => kit.close());
  expect(await outputOf(kit.client.start("lead", null))).toBe(7);
});
