import { digest } from "@purser/core";
import { type Context, defineAgent, defineTool, type Tool, type ToolCallInfo } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { type Rig, test } from "../support/rig.js";
import { outputOf, start } from "../support/team.js";

const FIFTY = { to: "ann", usd: 50 };

/** A payment tool. `failing` has the numbers of the calls that are to fail, from 1. */
function payments(settings: Partial<Tool> = {}, failing: number[] = []) {
  const infos: ToolCallInfo[] = [];
  const pay = defineTool({
    name: "pay",
    effect: "idempotent",
    ...settings,
    run(_, info) {
      if (failing.includes(infos.push(info))) throw new Error("Declined");
      return `receipt ${infos.length}`;
    },
  });
  /** Each call as the number of the first that had its key. */
  const operations = () =>
    infos.map(({ idempotencyKey }) => infos.findIndex((info) => info.idempotencyKey === idempotencyKey));
  return { pay, infos, operations };
}

const inCode = (rig: Rig, pay: Tool, run: (ctx: Context) => Promise<unknown>) =>
  start(rig, [defineAgent({ role: "clerk", tools: [pay], run })]);

test("each call in code is an operation of its own, also after a replay, and the first has the released key", async ({
  rig,
}) => {
  const { pay, infos, operations } = payments();
  const run = await inCode(rig, pay, async (ctx) => {
    await ctx.call(pay, FIFTY);
    await ctx.sleep(1);
    await ctx.call(pay, { usd: 50, to: "ann" });
    await ctx.sleep(1);
    await Promise.all([ctx.call(pay, FIFTY), ctx.call(pay, FIFTY), ctx.call(pay, { ...FIFTY, usd: 51 })]);
  });
  await run.result();
  await (await rig.client.start("clerk", null)).result();

  expect(operations()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  expect(infos[0].idempotencyKey).toBe(digest([run.id, "clerk", "pay", FIFTY]));
  expect(new Set(infos.map(({ callId }) => callId)).size).toBe(10);
});

test("a call takes the key of an earlier one only if that failed, and only one call takes it", async ({ rig }) => {
  const { pay, operations } = payments({}, [2, 3]);
  const run = await inCode(rig, pay, async (ctx) => {
    for (let count = 0; count < 3; count++) await ctx.call(pay, FIFTY).catch(() => ctx.sleep(1));
    await Promise.all([ctx.call(pay, FIFTY), ctx.call(pay, FIFTY)]);
  });
  await run.result();

  expect(operations()).toEqual([0, 1, 1, 1, 4]);
});

/** Has a model make these numbers of the same call in its rounds, and gives what it was told of each. */
async function byModel(rig: Rig, pay: Tool, rounds: number[]) {
  const calls = rounds.map((count) => ({ toolCalls: Array(count).fill({ name: "pay", args: FIFTY }) }));
  const model = scriptedModel([...calls, { text: "done" }]);
  const clerk = defineAgent({ role: "clerk", model: "m", tools: [pay] });
  const run = await start(rig, [clerk], { models: { m: { model } } });
  const told = async () => {
    expect(await outputOf(run)).toBe("done");
    const results = model.calls.at(-1).messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
    return results.map(({ result }) => result);
  };
  return { told, run };
}

const repeat = (words: string, result: string) => ({
  note: expect.stringMatching(`^This was done already.*${words}`),
  result,
});

test.for([[[1, 1]], [[2]]])(
  "a model's identical unsafe call, in the rounds %j, is not made again",
  async ([rounds], { rig }) => {
    const { pay, operations } = payments({ effect: "unsafe" });
    const { told, run } = await byModel(rig, pay, rounds);

    expect(await told()).toEqual(["receipt 1", repeat("not done again", "receipt 1")]);
    expect([operations(), (await run.result()).budget.toolCalls.spent]).toEqual([[0], 1]);
  },
);

test("a model's identical idempotent call keeps the key, and the model is told", async ({ rig }) => {
  const { pay, operations } = payments();

  expect(await (await byModel(rig, pay, [1, 1])).told()).toEqual([
    "receipt 1",
    repeat("counts as that one", "receipt 2"),
  ]);
  expect(operations()).toEqual([0, 0]);
});

test.for([{ repeatable: true }, { polling: true }, { effect: "read" }] as const)(
  "with %j a model's repeats are new operations",
  async (settings, { rig }) => {
    const { pay, operations } = payments({ effect: "unsafe", ...settings });

    expect(await (await byModel(rig, pay, [1, 1])).told()).toEqual(["receipt 1", "receipt 2"]);
    expect(operations()).toEqual([0, 1]);
  },
);

test("a model may make a failed call again, under the same key", async ({ rig }) => {
  const { pay, operations } = payments({ effect: "unsafe" }, [1]);

  expect(await (await byModel(rig, pay, [1, 1])).told()).toEqual(["Declined", "receipt 2"]);
  expect(operations()).toEqual([0, 0]);
});

test("nobody is asked to approve a repeat that will not be made", async ({ rig }) => {
  const { pay, operations } = payments({ effect: "unsafe", approval: true });
  const { told } = await byModel(rig, pay, [1, 1]);
  await rig.client.approvals.decide((await rig.questions(1))[0].id, { approved: true });

  expect([await told(), operations()]).toEqual([["receipt 1", repeat("not done again", "receipt 1")], [0]]);
});

test("a run in which a repeat was held back goes on after a deploy that makes the tool repeatable", async ({ rig }) => {
  const again = { toolCalls: [{ name: "pay", args: FIFTY }] };
  const model = scriptedModel([again, again, { toolCalls: [{ name: "confirm" }] }, { text: "done" }]);
  const confirm = defineTool({ name: "confirm", approval: true, run: () => "yes" });
  const [before, after] = [payments({ effect: "unsafe" }), payments({ effect: "unsafe", repeatable: true })];
  const deploy = ({ pay }) =>
    rig.localWorker([defineAgent({ role: "clerk", model: "m", tools: [pay, confirm] })], { models: { m: { model } } });
  const stop = await deploy(before);
  const run = await rig.client.start("clerk", "Pay.");
  const [{ id }] = await rig.questions(1);
  await stop();
  await deploy(after);
  await rig.client.approvals.decide(id, { approved: true });

  await eventually(() => run.status()).toMatchObject({ stopReason: "done" });
  expect([before.infos.length, after.infos.length]).toEqual([1, 0]);
});
