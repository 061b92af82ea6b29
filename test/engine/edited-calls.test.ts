import { recordRun, startReplay } from "@purser/control";
import { listDecided, placeOf } from "@purser/store/agent/decided";
import { eraseTenant } from "@purser/store/erasure/erase";
import { defineAgent, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { z } from "zod";
import { cool, sealedTest, traces } from "../storage/helpers.js";
import { collect } from "../support/eventually.js";
import { codeOf } from "../support/in-process.js";
import { type Rig, test } from "../support/rig.js";
import { keysLike } from "../support/shards.js";
import { outputOf } from "../support/team.js";

function shop(input: z.ZodType, after = () => {}) {
  const made = [];
  const refund = defineTool({ name: "refund", input, approval: true, run: (args) => made.push(args) && "paid" });
  const clerk = defineAgent({
    role: "clerk",
    tools: [refund],
    run: (ctx, args) => ctx.call(refund, args).finally(after),
  });
  return { made, refund, clerk };
}

/** Edits the one open question, and gives the one that is asked in its place. */
async function askedAgain(rig: Rig, args: unknown) {
  const [{ id, runId }] = await rig.questions(1);
  await rig.client.approvals.decide(id, { approved: true, args });
  let isPast = false;
  for await (const event of rig.client.run(runId).events()) {
    if (isPast && event.type === "approval") return event;
    isPast ||= event.type === "decision" && event.id === id;
  }
}

test("a call is made with the edited arguments, which its model is told of", async ({ rig }) => {
  const { made, refund } = shop(z.object({ usd: z.number().max(200), note: z.string().default("none") }));
  const model = scriptedModel([{ toolCalls: [{ name: "refund", args: { usd: 120, note: "all" } }] }, { text: "Done" }]);
  const lead = defineAgent({ role: "lead", model: "m", instructions: "Refund.", tools: [refund] });
  await rig.localWorker([lead], { models: { m: { model } } });
  const run = await rig.client.start("lead", "Refund me");
  const [{ id }] = await rig.questions(1);

  const wrong = [
    { approved: true, args: { usd: 900 } },
    { approved: true, args: { usd: 5, ntoe: "a slip" } },
    { approved: false, args: { usd: 5 } },
    { args: { usd: 5 } },
    { approved: true, answer: "Only five" },
  ];
  for (const one of wrong) expect(await codeOf(rig.client.approvals.decide(id, one))).toBe("invalid_decision");
  await rig.client.approvals.decide(id, { approved: true, args: { usd: 50 } });

  expect([await outputOf(run), made]).toEqual(["Done", [{ usd: 50, note: "none" }]]);
  expect((await collect(run.events())).filter(({ type }) => type === "decision" || type === "tool_call")).toMatchObject(
    [{ decision: { args: { usd: 50 } } }, { args: { usd: 50, note: "none" } }],
  );
  expect(model.calls[1].messages.at(-1).content).toMatchObject([
    { result: { note: expect.stringContaining("changed the arguments"), args: { usd: 50 }, result: "paid" } },
  ]);
  expect([await outputOf(startReplay(rig.store, await recordRun(rig.store, run.id))), made.length]).toEqual([
    "Done",
    1,
  ]);
});

test("an edit that the worker's schema refuses or changes is asked about again, and a successor repeats nothing", async ({
  rig,
}) => {
  let isBroken = true;
  const input = z.object({
    to: z.string().refine(async (to) => to !== "nobody", "unknown"),
    cents: z.number().transform((usd) => usd * 100),
  });
  const { made, clerk } = shop(input, () => {
    if (isBroken) throw new Error("down");
  });
  await rig.localWorker([clerk]);
  const run = await rig.client.start("clerk", { to: "ann", cents: 120 });

  expect(await askedAgain(rig, { to: "nobody", cents: 1 })).toMatchObject({
    summary: expect.stringContaining("to: unknown"),
    args: { to: "ann", cents: 12_000 },
  });
  // Whoever halves the 12,000 that they were shown does not mean 600,000.
  expect(await askedAgain(rig, { to: "ann", cents: 6_000 })).toMatchObject({ args: { cents: 600_000 } });
  const last = await askedAgain(rig, { to: "ann", cents: 60 });
  expect(made).toEqual([]);
  await rig.client.approvals.decide(last.id, { approved: true });
  expect([(await run.result()).stopReason, made]).toEqual(["failed", [{ to: "ann", cents: 6_000 }]]);

  isBroken = false;
  expect([await outputOf(run.continue()), made.length]).toEqual(["paid", 1]);
});

sealedTest(
  "decisions are listed newest first while their runs are kept, sealed and wherever those are",
  async ({ rig }) => {
    const { made, clerk } = shop(z.object({ secretField: z.string() }));
    const asker = defineAgent({
      role: "asker",
      run: (ctx) => Promise.all(Array.from({ length: 12 }, (_, n) => ctx.approval({ summary: `Where to, ${n}?` }))),
    });
    await rig.localWorker([clerk, asker]);
    const asking = await rig.client.start("asker", null, { tenant: "bolt" });
    const asked = await rig.questions(12);
    expect(await codeOf(rig.client.approvals.decide(asked[0].id, { answer: "No!" }))).toBe("invalid_decision");
    for (const { id } of asked) {
      await rig.client.approvals.decide(id, { approved: false, answer: "secretWords" });
      await rig.moveClock(1);
    }
    expect(await outputOf(asking)).toEqual(Array(12).fill({ approved: false, answer: "secretWords" }));
    const paying = await rig.client.start("clerk", { secretField: "a" }, { tenant: "acme" });
    const [{ id }] = await rig.questions(1);
    expect(await traces(rig.store, "secretField")).toEqual([]);
    await rig.client.approvals.decide(id, { approved: true, args: { secretField: "secretEdit" } });
    expect([await outputOf(paying), made]).toEqual(["paid", [{ secretField: "secretEdit" }]]);
    expect(await traces(rig.store, "secretEdit", "secretWords")).toEqual([]);

    const all = await collect(listDecided(rig.store));
    expect(all.map((one) => one.id)).toEqual([id, ...asked.map((one) => one.id).reverse()]);
    await cool(rig);
    expect(await collect(listDecided(rig.store, { after: placeOf(all[0]) }))).toEqual(all.slice(1));
    expect(await collect(rig.client.approvals.decided({ tenant: "acme" }))).toMatchObject([
      { decision: { args: made[0] } },
    ]);

    await asking.delete();
    await eraseTenant(rig.store, "acme");
    expect(await keysLike(rig.store, "*decided*")).toEqual([]);
  },
);
