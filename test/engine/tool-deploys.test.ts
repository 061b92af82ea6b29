import { randomUUID } from "node:crypto";
import { defineAgent, defineTool, type Tool } from "purser";
import { expect } from "vitest";
import { z } from "zod";
import { hasTrueRow } from "../find/rows.js";
import { eventually } from "../support/eventually.js";
import { untilAborted } from "../support/gate.js";
import { codeOf } from "../support/in-process.js";
import { type Rig, test } from "../support/rig.js";
import { outputOf } from "../support/team.js";

const HOUR_MS = 3_600_000;

/** Starts a run that makes one refund and then sleeps. `deploy` replaces its worker by one with another tool. */
async function refundOn(rig: Rig, first: Partial<Tool>, args: object = { amount: 500 }) {
  const made: unknown[] = [];
  let stop = async () => {};
  async function deploy({ run: behave, ...settings }: Partial<Tool>) {
    await stop();
    const refund = defineTool({
      name: "refund",
      ...settings,
      run: (given, info) => made.push(given) && behave?.(given, info),
    });
    const run = (ctx) => codeOf(ctx.call(refund, args)).then((code) => ctx.sleep(HOUR_MS).then(() => code));
    stop = await rig.localWorker([defineAgent({ role: "clerk", tools: [refund], run })]);
  }
  await deploy(first);
  const run = await rig.client.start("clerk", null);
  async function ending() {
    const isOver = async () => ["ended", "parked"].includes((await run.status()).state);
    await eventually(() => rig.advanceClock(HOUR_MS / 20).then(isOver)).toBe(true);
    await eventually(async () => hasTrueRow(rig.store, await run.status())).toBe(true);
    return (await run.status()).state === "parked" ? "parked" : outputOf(run);
  }
  const decide = async (decision) => rig.client.approvals.decide((await rig.questions(1))[0].id, decision);
  return { made, deploy, decide, ending, run };
}

const inUnits = (unit: string) => z.object({ amount: z.number(), unit: z.string().default(unit) });

test.for<[string, z.ZodType, z.ZodType, object]>([
  ["a default", inUnits("cents"), inUnits("dollars"), { amount: 500, unit: "cents" }],
  ["a new field", z.object({ amount: z.number() }), inUnits("dollars"), { amount: 500 }],
  ["a transform", z.object({ amount: z.number().transform((n) => n / 100) }), inUnits("cents"), { amount: 5 }],
])("what a person saw is what runs, after a deploy changes %s", async ([, before, after, shown], { rig }) => {
  const { made, deploy, decide, ending } = await refundOn(rig, { approval: true, input: before });
  expect((await rig.questions(1))[0].args).toEqual(shown);
  await deploy({ approval: true, input: after });
  await decide({ approved: true });

  expect([await ending(), made]).toEqual(["not refused", [shown]]);
});

test("no field of the arguments can change what is shown", async ({ rig }) => {
  const args = { to: "x", dates: [["to"]], args: { to: "y" } };
  const { made, decide, ending } = await refundOn(rig, { approval: true }, args);
  expect((await rig.questions(1))[0].args).toEqual(args);
  await decide({ approved: true });

  expect([await ending(), made]).toEqual(["not refused", [args]]);
});

test("a default that differs each time is used as it was shown, and a date is still a date", async ({ rig }) => {
  const input = z.object({ id: z.string().default(randomUUID), on: z.date() });
  const { made, decide, ending } = await refundOn(rig, { approval: true, input }, { on: new Date(86_400_000) });
  const [{ args }] = await rig.questions(1);
  await decide({ approved: true });
  await ending();

  expect(args).toEqual({ id: expect.any(String), on: "1970-01-02T00:00:00.000Z" });
  expect(made).toEqual([{ id: args.id, on: new Date(86_400_000) }]);
});

test.for([
  ["a.test", "not refused", ["https://a.test/500"]],
  ["b.test", "approval_outdated", []],
] as const)(
  "an argument that JSON cannot carry is used only if it is made the same again: %s",
  async ([host, code, urls], { rig }) => {
    const at = (name: string) => z.object({ amount: z.number().transform((n) => new URL(`https://${name}/${n}`)) });
    const { made, deploy, decide, ending } = await refundOn(rig, { approval: true, input: at("a.test") });
    expect((await rig.questions(1))[0].args).toEqual({ amount: "https://a.test/500" });
    await deploy({ approval: true, input: at(host) });
    await decide({ approved: true });

    expect([await ending(), made.map(({ amount }) => amount.href)]).toEqual([code, urls]);
  },
);

test.for([
  [true, "not refused", 1],
  [false, "rejected", 0],
] as const)(
  "an open question stands when the rule is dropped: approved %s",
  async ([approved, code, calls], { rig }) => {
    const { made, deploy, decide, ending } = await refundOn(rig, { approval: true });
    await rig.questions(1);
    await deploy({ approval: () => false });
    await decide({ approved });

    expect([await ending(), made.length]).toEqual([code, calls]);
  },
);

test("a call that has finished is not gated by a new rule", async ({ rig }) => {
  const { made, deploy, ending, run } = await refundOn(rig, {});
  await eventually(() => made).toHaveLength(1);
  await rig.waiting(run, "clerk");
  await deploy({ approval: true });

  expect([await ending(), made.length]).toEqual(["not refused", 1]);
});

const hang = (_, { signal }) => untilAborted(signal);

test("a call that has begun is made again under a new rule, and nobody is asked", async ({ rig }) => {
  const { made, deploy, ending } = await refundOn(rig, { effect: "idempotent", run: hang });
  await eventually(() => made).toHaveLength(1);
  await deploy({ effect: "idempotent", approval: true });

  expect([await ending(), made.length]).toEqual(["not refused", 2]);
});

test.for([
  ["read", "unsafe"],
  ["unsafe", "read"],
] as const)("an interrupted call that was %s and is now %s goes to a person", async ([before, after], { rig }) => {
  const { made, deploy } = await refundOn(rig, { effect: before, run: hang });
  await eventually(() => made).toHaveLength(1);
  await deploy({ effect: after });

  expect([(await rig.questions(1))[0].kind, made.length]).toEqual(["unknown_outcome", 1]);
});

test("a call that old code had as unsafe stays so when new code loses it in transit", async ({ rig }) => {
  const { made, deploy, decide } = await refundOn(rig, { run: hang });
  await eventually(() => made).toHaveLength(1);
  await deploy({
    effect: "idempotent",
    run: () => Promise.reject(Object.assign(new Error("reset"), { code: "ECONNRESET" })),
  });
  await decide({ retry: true });

  await eventually(() => rig.client.approvals.list()).toMatchObject([
    { summary: expect.stringContaining("in transit") },
  ]);
});
