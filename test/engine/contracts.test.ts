import { AgentFailedError, claimSchema, defineAgent, defineTool, PurserError } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { z } from "zod";
import { eventually } from "../support/eventually.js";
import { untilAborted } from "../support/gate.js";
import { codeOf, launch, runOnce, stopReasons } from "../support/in-process.js";
import { test } from "../support/rig.js";

const leadOf = (delegates, run, settings = {}) => [
  defineAgent({ role: "lead", delegates, run, ...settings }),
  ...delegates,
];
const isEven = { name: "even", run: (output) => output % 2 === 0 || { ok: false, reason: `${output} is odd` } };
const learner = defineAgent({ role: "learner", run: (ctx) => (ctx.feedback?.includes("1 is odd") ? 2 : 1) });
const stubborn = defineAgent({ role: "stubborn", run: () => 1 });
const able = defineAgent({ role: "able", run: () => 4 });

test("refused work is retried with the reason, and each check is in the log", async ({ rig }) => {
  await rig.localWorker(leadOf([learner], (ctx) => ctx.delegate(learner, null, { acceptance: [isEven] })));
  const run = await rig.client.start("lead", null);

  expect((await run.result()).output).toBe(2);
  const log = await rig.envelopes(run);
  expect(log.filter(({ sender, kind }) => sender === "lead" && kind === "handoff")).toMatchObject([
    { payload: { owner: "learner", acceptance: ["even"], escalation: "lead" } },
    { payload: { owner: "learner#2", feedback: 'The work failed the check "even": 1 is odd' } },
  ]);
  expect(log.filter(({ kind }) => kind === "decision").map(({ payload }) => payload.acceptance)).toEqual([
    { accepted: false, of: "learner", checks: [{ name: "even", ok: false, reason: "1 is odd" }] },
    { accepted: true, of: "learner#2", checks: [{ name: "even", ok: true }] },
  ]);
});

test("a check whose `by` is undefined is run as code", async () => {
  const options = { acceptance: [{ ...isEven, by: undefined }] };

  expect((await runOnce(leadOf([learner], (ctx) => ctx.delegate(learner, null, options)))).output).toBe(2);
});

test("work that is never accepted is reassigned, and then escalates with the last try", async () => {
  const options = { acceptance: [isEven], reassign: [able] };
  const reassigned = await runOnce(leadOf([stubborn, able], (ctx) => ctx.delegate(stubborn, null, options)));
  expect(reassigned.output).toBe(4);
  expect(Object.keys(stopReasons(reassigned))).toEqual(["lead", "stubborn", "stubborn#2", "able"]);

  const alone = await runOnce(leadOf([stubborn], (ctx) => ctx.delegate(stubborn, null, { acceptance: [isEven] })));
  expect(alone).toMatchObject({
    stopReason: "failed",
    error: { code: "not_accepted" },
    stoppedAgent: "stubborn#2",
    partial: 1,
  });
});

test("an agent that cannot do the work is not asked twice", async () => {
  const unable = defineAgent({ role: "unable", run: () => Promise.reject(new Error("Not my field.")) });
  const result = await runOnce(
    leadOf([unable, able], (ctx) => ctx.delegate(unable, null, { attempts: 3, reassign: [able] })),
  );
  expect(stopReasons(result)).toEqual({ lead: "done", unable: "failed", able: "done" });
});

test("malformed and late work are retried", async () => {
  const sloppy = defineAgent({
    role: "sloppy",
    output: z.number(),
    run: async (ctx) => (!ctx.feedback ? "three" : ctx.feedback.includes("deadline") ? 3 : ctx.sleep(3_600_000)),
  });
  const { client, clock } = await launch(
    leadOf([sloppy], (ctx) => ctx.delegate(sloppy, null, { attempts: 3, timeoutMs: 600_000 })),
  );
  const run = await client.start("lead", null);
  await clock.advance(600_000);

  expect(stopReasons(await run.result())).toEqual({
    lead: "done",
    sloppy: "failed",
    "sloppy#2": "deadline",
    "sloppy#3": "done",
  });
});

test("work that a person rejected is neither retried nor reassigned", async () => {
  const wire = defineTool({ name: "wire", approval: true, run: () => "sent" });
  const payer = defineAgent({ role: "payer", tools: [wire], run: (ctx) => ctx.call(wire, {}) });
  const { client } = await launch(
    leadOf([payer, able], (ctx) => ctx.delegate(payer, null, { attempts: 2, reassign: [able] })),
  );
  const run = await client.start("lead", null);
  await eventually(() => client.approvals.list()).toHaveLength(1);
  await client.approvals.decide((await client.approvals.list())[0].id, { approved: false });

  expect(stopReasons(await run.result())).toEqual({ lead: "rejected", payer: "rejected" });
});

test("another role can run a check, and the producer cannot", async () => {
  const tester = defineAgent({
    role: "tester",
    run: (_ctx, { check, output }) => ({ ok: output === 2, reason: `${check}: 1 is odd` }),
  });
  const { output } = await runOnce(
    leadOf([learner, tester], async (ctx) => [
      await ctx.delegate(learner, null, { acceptance: [{ name: "tested", by: tester }] }),
      await codeOf(ctx.delegate(learner, null, { acceptance: [{ name: "tested", by: learner }] })),
    ]),
  );
  expect(output).toEqual([2, "not_allowed"]);
});

test("a checker that took the task over on the way cannot pass it", async () => {
  const fixer = defineAgent({ role: "fixer", handoffs: ["able"], run: (ctx) => ctx.handoff("able", null) });
  const acceptance = [{ name: "tested", by: able }];
  expect((await runOnce(leadOf([fixer, able], (ctx) => ctx.delegate(fixer, null, { acceptance })))).error.code).toBe(
    "not_allowed",
  );
});

test.for([
  ["throws", () => Promise.reject(new Error("No test runner.")), "not_accepted"],
  ["answers with something else", () => "yes", "invalid_output"],
])("a check that %s passes nothing", async ([, run, code]) => {
  const result = await runOnce(
    leadOf([able], (ctx) => ctx.delegate(able, null, { acceptance: [{ name: "tested", run }] })),
  );
  expect(result).toMatchObject({ stopReason: "failed", error: { code } });
});

test("a spawned child's result is held to its contract, and cancel reaches a retry", async () => {
  const dawdler = defineAgent({
    role: "dawdler",
    run: async (ctx) => (ctx.feedback ? ctx.send("lead", "trying again").then(() => ctx.sleep(3_600_000)) : 1),
  });
  const result = await runOnce(
    leadOf([dawdler], async (ctx) => {
      const child = await ctx.spawn(dawdler, null, { name: "first", acceptance: [isEven] });
      const ending = child.result().catch(({ stopReason }) => stopReason);
      await ctx.receive();
      await child.cancel();
      return ending;
    }),
  );
  expect(result.output).toBe("cancelled");
  expect(stopReasons(result)).toEqual({ lead: "done", first: "done", dawdler: "cancelled" });
});

test("a model's delegations follow its agent's contracts, and a model is told why it is trying again", async () => {
  const boss = scriptedModel([{ toolCalls: [{ name: "writer", args: { task: "A number." } }] }, { text: "Done." }]);
  const pen = scriptedModel([{ text: "1" }, { text: "2" }]);
  const writer = defineAgent({ role: "writer", model: "pen" });
  const tester = defineAgent({ role: "tester", run: (_ctx, { output }) => isEven.run(output) });
  const contracts = { writer: { acceptance: [{ name: "even", by: tester }], budget: { tokens: 9_000 } } };
  const lead = defineAgent({ role: "lead", model: "boss", delegates: [writer, tester], contracts });
  const { agents } = await runOnce([lead, writer, tester], { models: { boss: { model: boss }, pen: { model: pen } } });

  expect(boss.calls[0].tools.map(({ name }) => name)).toEqual(["writer", "read_artifact"]);
  expect(pen.calls[1].messages.at(-1).content).toContain("1 is odd");
  expect(boss.calls[1].messages.at(-1).content).toMatchObject([{ result: "2" }]);
  expect(agents[1].budget.tokens.limit).toBe(9_000);
});

test("a result's envelope carries its refs and uncertainties", async ({ rig }) => {
  const output = { conclusion: "10s", evidence: [{ ref: "doc/a" }], uncertainties: ["Only for v2."] };
  await rig.localWorker([defineAgent({ role: "reader", output: claimSchema, run: () => output })]);
  const run = await rig.client.start("reader", null);
  await run.result();

  expect((await rig.envelopes(run)).at(-1)).toMatchObject({
    refs: ["doc/a"],
    payload: { uncertainties: ["Only for v2."] },
  });
});

test.for(["payer", "middle"])("late work by %s is not redone if an unsafe call was in flight", async (role) => {
  let payments = 0;
  const pay = defineTool({ name: "pay", run: (_, { signal }) => ++payments && untilAborted(signal) });
  const payer = defineAgent({ role: "payer", tools: [pay], run: (ctx) => ctx.call(pay, null) });
  const middle = defineAgent({ role: "middle", delegates: [payer], run: (ctx) => ctx.delegate(payer, null) });
  const run = (ctx) =>
    ctx
      .delegate(role, null, { timeoutMs: 60_000, attempts: 2, reassign: [able] })
      .catch(({ stopReason, interrupted }) => ({ stopReason, interrupted }));
  const { client, clock } = await launch(leadOf([payer, middle, able], run));
  const started = await client.start("lead", null);
  await eventually(() => payments).toBe(1);
  await clock.advance(60_001);

  expect((await started.result()).output).toEqual({ stopReason: "deadline", interrupted: "pay" });
  expect(payments).toBe(1);
});

test("work that left effects which could not be undone is not reassigned", async () => {
  const saga = defineAgent({ role: "saga", run: () => Promise.reject(new PurserError("compensation_failed", "No.")) });
  const result = await runOnce(leadOf([saga, able], (ctx) => ctx.delegate(saga, null, { reassign: [able] })));
  expect(stopReasons(result)).toEqual({ lead: "failed", saga: "failed" });
});

test("errors are known by their class even in another copy of the package", async ({ rig }) => {
  const quitter = defineAgent({ role: "quitter", run: () => Promise.reject(new PurserError("mine", "No.")) });
  const run = (ctx) => ctx.delegate(quitter, null).catch((error) => error instanceof AgentFailedError && error.error);
  await rig.localWorker(leadOf([quitter], run));
  expect((await (await rig.client.start("lead", null)).result()).output).toEqual({ code: "mine", message: "No." });
});
