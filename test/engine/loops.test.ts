import { type Agent, type Context, defineAgent, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { collect } from "../support/eventually.js";
import { type Rig, test } from "../support/rig.js";
import { outputOf, start, team } from "../support/team.js";

const LAPS = 15;
const echo = defineTool({ name: "echo", effect: "read", run: (args) => args });
const helper = defineAgent({ role: "helper", run: (_, input) => input });

type Say = (ctx: Context, lap: number) => Promise<unknown>;

/** `a` sends and `b` echoes, for LAPS laps. Each lets the watchdog catch up first, so the count of messages is exact. */
function rally(rig: Rig, say: Say): Agent[] {
  const patrol = (ctx: Context) => ctx.step("patrol", () => rig.patrolled());
  const agents = team({
    a: {
      tools: [echo],
      delegates: [helper],
      async run(ctx) {
        for (let lap = 1; lap <= LAPS; lap++) {
          await say(ctx, lap);
          await ctx.receive();
          await patrol(ctx);
        }
        return "finished";
      },
    },
    async b(ctx) {
      for (let lap = 1; lap <= LAPS; lap++) {
        const { payload, reply } = await ctx.receive();
        await patrol(ctx);
        await reply(payload);
      }
    },
  });
  return [...agents, helper];
}

const after =
  (work: (ctx: Context, value: number) => Promise<unknown>): Say =>
  (ctx, value) =>
    work(ctx, value).then(() => ctx.send("b", "again"));

const PROGRESS: { kind: string; say: Say }[] = [
  { kind: "result", say: after((ctx, value) => ctx.delegate(helper, value)) },
  { kind: "ref", say: (ctx, value) => ctx.send("b", "again", { refs: [`doc/${value}`] }) },
  { kind: "tool result", say: after((ctx, value) => ctx.call(echo, value)) },
  { kind: "board write", say: after((ctx, value) => ctx.board.report("draft", value)) },
];

test.for([
  { what: "repeat", payload: (round: number) => ({ text: "again", round }), laps: 3, limits: {} },
  { what: "change", payload: (lap: number) => `draft ${lap}`, laps: 12, limits: {} },
  { what: "change, under a lower limit", payload: (lap: number) => `draft ${lap}`, laps: 4, limits: { laps: 4 } },
])("messages that $what end the run after $laps laps", async ({ payload, laps, limits }, { rig }) => {
  const run = await start(
    rig,
    rally(rig, (ctx, lap) => ctx.send("b", payload(lap))),
    { limits },
  );

  expect(await run.result()).toMatchObject({
    stopReason: "message_loop",
    cycle: ["a", "b", "a"],
    error: { message: expect.stringContaining(`${laps} times`) },
  });
  expect(await rig.envelopes(run, "confirm")).toHaveLength(2 * laps);
});

/** Each lap has a call of a model that replies as `reply` says. `a` sends that reply, or else the lap's `payload`. */
function startWithModel(
  rig: Rig,
  reply: (lap: number) => string,
  limits = {},
  payload = (_: number): unknown => undefined,
) {
  const model = scriptedModel(() => ({ text: reply(model.calls.length) }));
  const say: Say = async (ctx, lap) => {
    const { text } = await ctx.generate({ model: "m", prompt: "Go on." });
    return ctx.send("b", payload(lap) ?? text);
  };
  return start(rig, rally(rig, say), { models: { m: { model } }, limits });
}

test("laps with new model replies get one warning at 12, and go on", async ({ rig }) => {
  const run = await startWithModel(
    rig,
    (lap) => `translation ${lap}`,
    {},
    (lap) => `paragraph ${lap}`,
  );

  expect(await outputOf(run)).toEqual({ a: "finished" });
  const warnings = (await collect(run.events())).filter(({ type }) => type === "warning");
  expect(warnings).toMatchObject([
    { code: "long_exchange", message: expect.stringContaining("a → b → a has gone round 12 times") },
  ]);
});

test.for([
  { what: "new replies", reply: (lap) => `idea ${lap}`, payload: undefined, laps: 14, limit: "modelLaps" },
  {
    what: "new replies and the same message",
    reply: (lap) => `idea ${lap}`,
    payload: () => "again",
    laps: 3,
    limit: "repeatedLaps",
  },
  {
    what: "the same reply and new messages",
    reply: () => "idea",
    payload: (lap) => `draft ${lap}`,
    laps: 13,
    limit: "laps",
  },
])("laps with $what are stopped by limits.$limit", async ({ reply, payload, laps, limit }, { rig }) => {
  const { error } = await (await startWithModel(rig, reply, { modelLaps: 14 }, payload)).result();

  expect(error.message).toMatch(new RegExp(`round ${laps} times.*limits\\.${limit}\\.`));
});

test.for(PROGRESS)("a new $kind on each lap keeps an exchange alive", async ({ say }, { rig }) => {
  expect(await outputOf(start(rig, rally(rig, say)))).toEqual({ a: "finished" });
});

test.for(PROGRESS)("the same $kind on each lap is no progress", async ({ say }, { rig }) => {
  const agents = rally(rig, (ctx) => say(ctx, 1));

  expect(await outputOf(start(rig, agents))).toMatchObject({ code: "message_loop" });
});

test("a hub that asks many agents the same thing once each is no loop", async ({ rig }) => {
  const names = Array.from({ length: LAPS }, (_, index) => `voter-${index}`);
  const vote = async (ctx: Context) => (await ctx.receive()).reply("yes");
  const agents = team({
    async hub(ctx) {
      for (const name of names) await ctx.ask(name, "Agreed?");
      await ctx.step("patrol", () => rig.patrolled());
      return "counted";
    },
    ...Object.fromEntries(names.map((name) => [name, vote])),
  });

  expect(await outputOf(start(rig, agents))).toEqual({ hub: "counted" });
});

test("a loop through a topic is found", async ({ rig }) => {
  const chat = (opens: boolean) => async (ctx: Context) => {
    await ctx.subscribe("chat");
    if (opens) await ctx.receive();
    else await ctx.send("a", "subscribed").then(() => ctx.receive());
    for (let lap = 0; lap < LAPS; lap++) {
      await ctx.publish("chat", "thanks");
      await ctx.receive();
      await ctx.step("patrol", () => rig.patrolled());
    }
  };

  expect(await outputOf(start(rig, team({ a: chat(true), b: chat(false) })))).toMatchObject({ code: "message_loop" });
});

test("a hub that keeps asking two agents at once is a loop", async ({ rig }) => {
  const answer = async (ctx: Context) => {
    for (let lap = 0; lap < 2 * LAPS; lap++) await (await ctx.receive()).reply("not yet");
  };
  const agents = team({
    async hub(ctx) {
      for (let lap = 0; lap < 2 * LAPS; lap++) {
        await Promise.all([ctx.ask("a", "Ready?"), ctx.ask("b", "Ready?")]);
        await ctx.step("patrol", () => rig.patrolled());
      }
    },
    a: answer,
    b: answer,
  });

  expect(await outputOf(start(rig, agents))).toMatchObject({ code: "message_loop" });
});

test.for([
  { since: "nothing", work: async () => {}, stopReason: "message_loop" },
  { since: "progress", work: (ctx: Context) => ctx.board.report("draft", 1), stopReason: "done" },
])("a late watchdog finds a loop with $since after it, and the run ends $stopReason", async (given, { rig }) => {
  const agents = team({
    async a(ctx) {
      for (let lap = 0; lap < 4; lap++) await ctx.ask("b", "again");
      await given.work(ctx);
      await ctx.approval({ summary: "Finish?" });
    },
    async b(ctx) {
      for (let lap = 0; lap < 5; lap++) await (await ctx.receive()).reply("again");
    },
  });
  await Promise.all([rig.localWorker(agents), rig.local("supervisor")]);
  const run = await rig.client.start("lead", null);
  const [{ id }] = await rig.questions(1);
  await rig.local("watchdog");
  await rig.patrolled();
  await rig.client.approvals.decide(id, { approved: true });

  expect((await run.result()).stopReason).toBe(given.stopReason);
});
