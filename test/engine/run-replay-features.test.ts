import { compareReplay, recordRun, startReplay } from "@purser/control";
import { readNewHistory } from "@purser/store/fleet/standing";
import { defineAgent, defineTool } from "purser";
import * as teams from "purser/teams";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { collect } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { codeOf } from "../support/in-process.js";
import { test } from "../support/rig.js";
import { claim, sources } from "../teams/members.js";

/** Nothing in this world answers the same twice, so a replay that touched it would differ. */
async function world(rig) {
  const calls = [];
  const fresh = (name) => `${name} ${calls.push(name)}`;
  const tool = (name, options = {}) => defineTool({ name, run: () => fresh(name), ...options });
  const [look, pay] = [tool("look", { effect: "read" }), tool("pay")];
  const page = tool("page", { effect: "read", run: () => fresh("page").padEnd(2_000, "x") });
  const huge = tool("huge", { effect: "read", run: () => fresh("huge").padEnd(200_000, "x") });
  const failsFirst = (name) => {
    const text = fresh(name);
    if (calls.filter((call) => call === name).length === 1) throw Object.assign(new Error("busy"), { statusCode: 503 });
    return text;
  };
  const flaky = tool("flaky", { effect: "idempotent", retry: { attempts: 2 }, run: () => failsFirst("flaky") });
  const broken = tool("broken", { effect: "read", breaker: { failures: 1 }, run: () => failsFirst("broken") });
  const m = scriptedModel(({ system = "", messages, tools }) => {
    const text = system.startsWith("Stumble.") ? failsFirst("stumble") : fresh("model");
    const isReading = system.startsWith("Read.") && calls.filter((call) => call === "page").length < 14;
    const isFirst = messages.length === 1 && tools.length > 0 && !system.startsWith("Read.");
    return isReading || isFirst ? { toolCalls: [{ name: tools[0].name, args: { task: text } }] } : { text };
  });
  const agent = (role, options) => defineAgent({ role, model: "m", ...options });
  const members = [agent("a", { tools: [look] }), agent("b", { tools: [pay] })];
  const [a, b] = members;
  const claimants = ["primary", "legacy"].map((ref) =>
    defineAgent({ role: ref, run: async (ctx) => claim(await ctx.step("think", () => fresh("step")), ref) }),
  );
  const arbiter = { sources };
  const code = (role, run, options = {}) => defineAgent({ role, model: "m", delegates: members, run, ...options });
  const overtaken = gate();
  const scribe = defineAgent({
    role: "scribe",
    tools: [look],
    async run(ctx, isSlow) {
      await ctx.step("dawdle", async () => void (isSlow && (await overtaken.opened)));
      const seen = await ctx.call(look, isSlow);
      return ctx.board.update("notes", (notes = []) => [...notes, seen]);
    },
  });
  // The first is still busy when the second has claimed all the other tasks.
  const peers = [
    defineAgent({ role: "tardy", run: (ctx) => ctx.step("dawdle", () => overtaken.opened) }),
    defineAgent({
      role: "brisk",
      run: (ctx, task) => ctx.step("hurry", () => (task === "z" ? overtaken.open() : fresh(task))),
    }),
  ];
  const agents = [
    ...members,
    scribe,
    teams.pipeline({ role: "pipeline", members }),
    teams.router({ role: "router", members, route: () => fresh("route") && "b" }),
    teams.parallel({ role: "parallel", members, concurrency: 1, reduce: { model: "m" } }),
    teams.refine({ role: "refine", producer: a, evaluator: () => fresh("judge") && calls.length > 5 }),
    teams.graph({ role: "graph", members, after: { b: ["a"] } }),
    teams.supervisor({ role: "supervisor", members: claimants, arbiter }),
    teams.hierarchy({ role: "hierarchy", members, branching: 2, depth: 2, plan: () => [{ task: "x" }, { task: "y" }] }),
    teams.debate({ role: "debate", members: claimants, arbiter }),
    teams.groupChat({ role: "groupChat", members }),
    teams.blackboard({ role: "blackboard", members, watch: { a: [], b: ["a"] } }),
    teams.contractNet({ role: "contractNet", members, bids: { a: () => 0.2, b: () => 0.9 } }),
    teams.peers({ role: "peers", members: peers, plan: () => ["x", "y", "z"].map((id) => ({ id, task: id })) }),
    agent("forks", { delegates: [a], contracts: { a: { fork: true } } }),
    code("followUps", async (ctx) => (await (await ctx.spawn(b, "Pay.")).followUp("Again.")).result()),
    code("board", async (ctx) => {
      await ctx.board.set("plan", await ctx.delegate(a, "Plan."), { expectedVersion: 0 });
      const { expiresAt } = await ctx.board.lease("desk");
      const read = [await ctx.board.get("plan"), await ctx.board.history("plan"), expiresAt];
      return (await ctx.generate({ prompt: JSON.stringify(read) })).text;
    }),
    code(
      "boardRace",
      (ctx) => Promise.all([ctx.delegate(scribe, true), ctx.delegate(scribe, false).finally(overtaken.open)]),
      { delegates: [scribe] },
    ),
    code(
      "verdict",
      async (ctx) => {
        const verdict = await ctx.arbitrate(
          await Promise.all(claimants.map((one) => ctx.delegate(one, null))),
          arbiter,
        );
        return [verdict, (await ctx.generate({ prompt: JSON.stringify(verdict) })).text];
      },
      { delegates: claimants },
    ),
    code("breaker", (ctx) => codeOf(ctx.call(broken, null)), { tools: [broken] }),
    agent("compaction", { model: "narrow", instructions: "Read.", tools: [page] }),
    agent("spill", { tools: [huge] }),
    agent("toolRetry", { tools: [flaky] }),
    agent("modelRetry", { instructions: "Stumble." }),
    code("workRetry", (ctx) =>
      ctx.delegate(a, "Try.", { acceptance: [{ name: "late", run: () => calls.length > 3 }] }),
    ),
    code("timeout", (ctx) => ctx.receive({ timeoutMs: 20 }).catch(({ code }) => ctx.delegate(b, code))),
  ];
  await rig.localWorker(agents, {
    models: { m: { model: m }, narrow: { model: m, contextTokens: 6_000, maxOutputTokens: 200 } },
  });
  return calls;
}

const TEAMS =
  "pipeline router parallel refine graph supervisor hierarchy debate groupChat blackboard contractNet peers";
const OTHERS =
  "forks followUps board boardRace verdict compaction spill toolRetry modelRetry workRetry timeout breaker";

test.for(`${TEAMS} ${OTHERS}`.split(" "))(
  "%s replays with no difference, cost, effect or lesson",
  async (role, { rig }) => {
    const calls = await world(rig);
    const original = await rig.client.start(role, "Begin.");
    expect((await original.result()).error).toBeUndefined();
    const events = await collect(original.events());
    expect(events.some(({ type }) => type === "compaction")).toBe(role === "compaction");
    const [made, lessons] = [calls.length, await readNewHistory(rig.store)];
    if (role === "verdict") expect(lessons.count).toBe(1);

    // The second is a replay of the first.
    for (let [run, round] = [original, 0]; round < 2; round++) {
      const recording = JSON.parse(JSON.stringify(await recordRun(rig.store, run.id)));
      run = await startReplay(rig.store, recording);
      const { budget, error } = await run.result();
      expect([error, await compareReplay(rig.store, recording, run)]).toEqual([undefined, undefined]);
      expect([calls.length, budget.tokens.spent, budget.toolCalls.spent]).toEqual([made, 0, 0]);
    }
    expect(await readNewHistory(rig.store)).toEqual(lessons);
  },
);

test.for([
  ["the tool's own, given just before the replay goes live", "guarded", { from: 2 }],
  ["that of a lead that is not live", "boss", { live: ["clerk"] }],
])("an old approval never lets a real effect through: %s", async ([, role, settings], { rig }) => {
  let paid = 0;
  const pay = defineTool({ name: "pay", approval: role === "guarded", run: () => ++paid });
  const clerk = defineAgent({ role: "clerk", tools: [pay], run: (ctx) => ctx.call(pay, 1) });
  const run = async (ctx) => (await ctx.approval({ summary: "Pay?" })).approved && ctx.delegate(clerk, null);
  await rig.localWorker([clerk, { ...clerk, role: "guarded" }, defineAgent({ role: "boss", delegates: [clerk], run })]);
  const original = await rig.client.start(role, null);
  await rig.client.approvals.decide((await rig.questions(1))[0].id, { approved: true });
  await original.result();

  const replay = await startReplay(rig.store, await recordRun(rig.store, original.id), { ...settings, allow: ["pay"] });
  for await (const event of replay.events()) {
    if (event.type === "approval") await rig.client.approvals.decide(event.id, { approved: false });
  }
  expect([paid, (await replay.result()).output]).toEqual([1, role === "boss" ? false : undefined]);
});

test.for([
  ["left out", ["ask"], { original: { kind: "step", content: "call pay" }, replay: undefined }],
  ["made twice", ["ask", "pay", "pay"], { original: undefined, replay: { kind: "step", content: "call pay" } }],
  ["no longer approved", ["pay"], { original: { kind: "step", content: "approval" }, replay: undefined }],
])("a payment that is %s is a difference, though the same is sent", async ([, changed, expected], { rig }) => {
  let plan = ["ask", "pay"];
  const pay = defineTool({ name: "pay", run: () => "paid" });
  async function run(ctx) {
    for (const step of plan) await (step === "ask" ? ctx.approval({ summary: "Pay?" }) : ctx.call(pay, 5));
    return "Done.";
  }
  await rig.localWorker([defineAgent({ role: "clerk", tools: [pay], run })]);
  const original = await rig.client.start("clerk", null);
  await rig.client.approvals.decide((await rig.questions(1))[0].id, { approved: true });
  await original.result();
  plan = changed;

  const recording = await recordRun(rig.store, original.id);
  const replay = await startReplay(rig.store, recording);
  expect((await replay.result()).output).toBe("Done.");
  expect(await compareReplay(rig.store, recording, replay)).toMatchObject({ agent: "clerk", ...expected });
});

test("a wait that timed out after an hour does not take another", async ({ rig }) => {
  const run = (ctx) => codeOf(ctx.receive({ timeoutMs: 3_600_000 }));
  await rig.localWorker([defineAgent({ role: "lead", run })]);
  const original = await rig.client.start("lead", null, { timeoutMs: 7_200_000 });
  await rig.waiting(original, "lead");
  await rig.advanceClock(3_600_001);
  await original.result();

  const replay = await startReplay(rig.store, await recordRun(rig.store, original.id));
  expect((await replay.result({ signal: AbortSignal.timeout(10_000) })).output).toBe("timeout");
});

test("a replay of a thread's run adds nothing to it, and can itself be replayed", async ({ rig }) => {
  const model = scriptedModel(({ messages }) => ({ text: `${messages.length} messages` }));
  await rig.localWorker([defineAgent({ role: "chat", model: "m" })], { models: { m: { model } } });
  const say = (text) => rig.client.start("chat", text, { thread: "t" });
  await say("Hello.");
  let run = await say("Again.");
  await run.result();
  for (const settings of [{ live: ["chat"] }, {}]) {
    run = await startReplay(rig.store, await recordRun(rig.store, run.id), settings);
    expect((await run.result()).output).toBe("3 messages");
  }
  expect([(await (await say("Bye.")).result()).output, model.calls.length]).toEqual(["5 messages", 4]);
});

test("a replay that writes fewer envelopes than its original still ends", async ({ rig }) => {
  let notes = 3;
  const look = defineTool({ name: "look", effect: "read", run: () => written.opened });
  const written = gate();
  const note = defineAgent({ role: "note", run: () => "noted" });
  const reader = defineAgent({ role: "reader", tools: [look], run: (ctx) => ctx.call(look, null) });
  async function run(ctx) {
    const reading = ctx.delegate(reader, null);
    for (let left = notes; left > 0; left--) await ctx.delegate(note, null);
    written.open();
    await reading;
  }
  await rig.localWorker([defineAgent({ role: "lead", delegates: [note, reader], run }), note, reader]);
  const original = await rig.client.start("lead", null);
  await original.result();
  notes = 0;

  const recording = await recordRun(rig.store, original.id);
  const replay = await startReplay(rig.store, recording);
  expect((await replay.result({ signal: AbortSignal.timeout(15_000) })).stopReason).toBe("done");
  expect(await compareReplay(rig.store, recording, replay)).toMatchObject({ original: { recipient: "note" } });
});
