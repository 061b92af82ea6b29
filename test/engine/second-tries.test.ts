import { type Context, defineAgent, defineTool, type Tool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { gate } from "../support/gate.js";
import { test } from "../support/rig.js";
import { agentsOf, outputOf, start } from "../support/team.js";

function payments(settings: Partial<Tool> = {}) {
  const keys: string[] = [];
  const pay = defineTool({
    name: "pay",
    run: (_, { idempotencyKey }) => `receipt ${keys.push(idempotencyKey)}`,
    ...settings,
  });
  return { pay, keys, operations: () => keys.map((key) => keys.indexOf(key)) };
}

const fail = () => Promise.reject(new Error("no good"));
const secondTime = [{ name: "again", run: (output) => output.isRetry }];

/** Each way in which a task is done again. `flaky` fails after it has paid, unless it has feedback or a name. */
const LEADS: Record<string, (ctx: Context) => Promise<unknown>> = {
  "a check refuses it": (ctx) => ctx.delegate("payer", "order", { acceptance: secondTime }),
  "a check refuses a named child": async (ctx) =>
    (await ctx.spawn("payer", "order", { name: "ann", acceptance: secondTime })).result(),
  "it is reassigned": (ctx) => ctx.delegate("flaky", "order", { reassign: ["payer"] }),
  "its grandchild has paid": (ctx) => ctx.delegate("middle", "order", { reassign: ["payer"] }),
  "the handler tries again": (ctx) => ctx.delegate("flaky", "order").catch(() => ctx.delegate("payer", "order")),
};

function fleetOf(pay: Tool, lead: (ctx: Context) => Promise<unknown>) {
  const twice = async (ctx: Context) => ({
    paid: [await ctx.call(pay, 50), await ctx.call(pay, 50)],
    isRetry: Boolean(ctx.feedback),
  });
  return agentsOf({
    lead: { delegates: ["payer", "flaky", "middle"], run: lead },
    payer: { tools: [pay], run: twice },
    flaky: { tools: [pay], run: (ctx) => twice(ctx).then(fail) },
    middle: { delegates: ["payer"], run: (ctx) => ctx.delegate("payer", "part").then(fail) },
  });
}

test.for(Object.keys(LEADS))("when %s, a second try reuses the first one's unsafe calls", async (way, { rig }) => {
  const { pay, operations } = payments();

  expect(await outputOf(start(rig, fleetOf(pay, LEADS[way])))).toMatchObject({ paid: ["receipt 1", "receipt 2"] });
  expect(operations()).toEqual([0, 1]);
});

test.for<[Partial<Tool>, number[]]>([
  [{ effect: "idempotent" }, [0, 1, 0, 1]],
  [{ repeatable: true }, [0, 1, 2, 3]],
])("with %j a second try's calls are made, as the operations %j", async ([settings, expected], { rig }) => {
  const { pay, operations } = payments(settings);
  await outputOf(start(rig, fleetOf(pay, LEADS["it is reassigned"])));

  expect(operations()).toEqual(expected);
});

test("a task that code gives again after it was done, or another task after a failure, pays anew", async ({ rig }) => {
  const { pay, operations } = payments();
  async function lead(ctx: Context) {
    await ctx.delegate("flaky", "first").catch(() => {});
    for (const _ of [1, 2]) await ctx.delegate("payer", "second");
  }
  await outputOf(start(rig, fleetOf(pay, lead)));

  expect(operations()).toEqual([0, 1, 2, 3, 4, 5]);
});

test("a call that failed in the first try is made in the second, under the same key", async ({ rig }) => {
  const keys: string[] = [];
  const pay = defineTool({
    name: "pay",
    run: (_, { idempotencyKey }) => (keys.push(idempotencyKey) === 2 ? fail() : "paid"),
  });
  await outputOf(start(rig, fleetOf(pay, LEADS["it is reassigned"])));

  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 1, 1]);
});

function startModelLead(rig, pay: Tool, rounds: number[]) {
  const task = { name: "payer", args: { task: "Pay Ann." } };
  const model = scriptedModel([...rounds.map((count) => ({ toolCalls: Array(count).fill(task) })), { text: "done" }]);
  const payer = defineAgent({ role: "payer", tools: [pay], run: (ctx) => ctx.call(pay, 50) });
  return start(rig, [defineAgent({ role: "lead", model: "m", delegates: [payer] })], { models: { m: { model } } });
}

test("a model that gives the same task again does not have it paid again", async ({ rig }) => {
  const { pay, operations } = payments();

  expect([await outputOf(startModelLead(rig, pay, [1, 1])), operations()]).toEqual(["done", [0]]);
});

test("if it gives it twice at once, a person is asked about the second call", async ({ rig }) => {
  const paying = gate();
  let made = 0;
  const pay = defineTool({ name: "pay", run: () => ++made && paying.opened });
  await startModelLead(rig, pay, [2]);

  expect([(await rig.questions(1))[0].summary, made]).toEqual([expect.stringContaining("Another try"), 1]);
  paying.open();
});
