import { defineAgent } from "purser";
import { taskList, teamTools } from "purser/teams";
import { expect } from "vitest";
import { z } from "zod";
import { gate } from "../support/gate.js";
import { test } from "../support/rig.js";
import { agentsOf, outputOf, pass, start } from "../support/team.js";
import { call, entries, expectSameReplay, resultsIn, says, together } from "./helpers.js";

const tools = teamTools({ board: true, tasks: true });
const write = (key, value, expectedVersion, isJson?) => call("write_board", { key, value, expectedVersion, isJson });

async function resultsOf(rig, lines, agent = {}, fleet = {}) {
  const m = says(...lines, "Done.");
  const run = await start(rig, [defineAgent({ role: "a", model: "m", tools, ...agent })], {
    models: entries({ m }),
    ...fleet,
  });
  expect(await outputOf(run)).toBe("Done.");
  await expectSameReplay(rig, run);
  return resultsIn(m.calls.at(-1));
}

test("a write over a version that the model has not read is refused, with what is there", async ({ rig }) => {
  const read = (more = {}) => call("read_board", { key: "plan", ...more });
  const lines = [
    read(),
    write("plan", "one", 0),
    write("plan", "two", 0),
    together(read({ afterVersion: 1 }), write("plan", "[2]", 1, true)),
  ];

  expect(await resultsOf(rig, lines)).toEqual([
    { version: 0 },
    { written: true, version: 1 },
    { written: false, current: { version: 1, writer: "a", value: "one" } },
    { version: 2, writer: "a", value: [2] },
    { written: true, version: 2 },
  ]);
});

test("the agent's prefixes and the fleet's schemas hold, for the task list too", async ({ rig }) => {
  const lines = [
    call("read_board", { key: "secret" }),
    write("plan", "x", 0),
    write("count/a", "x", 0),
    write("count/a", "{", 0, true),
    write("task-list/log", "x", 0),
    call("add_tasks", { tasks: ["x"] }),
  ];
  const results = await resultsOf(
    rig,
    lines,
    { board: { read: ["plan"], write: ["count/"] } },
    { board: { "count/": z.number() } },
  );

  const problems = [
    /may not read/,
    /may not write/,
    /expected number/,
    /not JSON/,
    /belong to the task list/,
    /may not write/,
  ];
  expect(results).toEqual(problems.map((problem) => expect.stringMatching(problem)));
});

test("a model adds, claims, finishes and lists tasks, and cannot finish one that it does not have", async ({ rig }) => {
  const finish = (id, result = "ok") => call("finish_task", { id, result });
  const lines = [
    call("add_tasks", { tasks: ["x", "y"] }),
    finish(1),
    together(call("claim_task", { id: 2 }), call("claim_task", { id: 2 })),
    finish(2),
    finish(2, "again"),
    call("list_tasks"),
  ];

  expect(await resultsOf(rig, lines)).toEqual([
    { ids: [1, 2] },
    expect.stringContaining("Claim it first"),
    { claimed: true, id: 2, task: "y", addedBy: "a" },
    { claimed: false, note: "Task 2 is not open." },
    { finished: 2 },
    expect.stringContaining("finished already"),
    [
      { id: 1, task: "x", addedBy: "a", state: "open" },
      { id: 2, task: "y", addedBy: "a", state: "done", owner: "a", result: "ok" },
    ],
  ]);
});

test.for(["answers", "fails", "is cancelled"])(
  "a claim stands while its agent lives, and returns when that %s",
  async (how, { rig }) => {
    const checked = gate();
    const members = agentsOf({
      async quitter(ctx) {
        await taskList(ctx).claim();
        await ctx.send("lead");
        await pass(ctx, checked);
        if (how === "fails") throw new Error("No.");
      },
    });
    async function run(ctx) {
      const tasks = taskList(ctx);
      await tasks.add([{ url: "x" }]);
      const child = await ctx.spawn("quitter", null);
      await ctx.receive();
      const during = [
        await tasks.list(),
        (await tasks.claim()) ?? null,
        await tasks.finish(1).catch(({ code }) => code),
      ];
      if (how === "is cancelled") await child.cancel();
      await ctx.step("checked", () => checked.open());
      await child.result().catch(() => {});
      const after = await tasks.list();
      await tasks.finish((await tasks.claim()).id, 7);
      return [...during, after, await tasks.list()];
    }
    const task = { id: 1, task: { url: "x" }, addedBy: "lead" };

    expect(await outputOf(start(rig, [defineAgent({ role: "lead", delegates: members, run })]))).toEqual([
      [{ ...task, state: "claimed", owner: "quitter" }],
      null,
      "not_claimed",
      [{ ...task, state: "open" }],
      [{ ...task, state: "done", owner: "lead", result: 7 }],
    ]);
  },
);

test("a run that goes on from one that ran out of money keeps who did which task", async ({ rig }) => {
  const done = [];
  async function run(ctx) {
    for (let task = await taskList(ctx).claim(); task; task = await taskList(ctx).claim()) {
      const { id } = task;
      await ctx.step(`do ${id}`, () => done.push(id));
      await taskList(ctx).finish(id);
    }
  }
  const members = agentsOf({ a: run, b: run, c: run });
  async function lead(ctx) {
    await taskList(ctx).add([..."123456789"]);
    await Promise.all(members.map((member) => ctx.delegate(member, null)));
    await ctx.charge({ tokens: 100 });
    return (await taskList(ctx).list()).filter(({ state }) => state === "done").length;
  }
  const first = await start(rig, [defineAgent({ role: "lead", delegates: members, run: lead })], {
    budget: { tokens: 1 },
  });
  expect((await first.result()).stopReason).toBe("budget_exhausted");

  expect(await outputOf(first.continue({ budget: { tokens: 100 } }))).toBe(9);
  expect(done.sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
});

test("an agent that was seen to have ended keeps its claims once a run that goes on has revived it", async ({
  rig,
}) => {
  const ranOut = gate();
  const members = agentsOf({
    async a(ctx) {
      const tasks = taskList(ctx);
      await tasks.claim();
      await ctx.charge({ tokens: 100 });
      await tasks.finish(1);
      await tasks.claim();
      await ctx.ask("b", "I have the second.");
    },
    async b(ctx) {
      await pass(ctx, ranOut);
      await taskList(ctx).list();
      await ctx.charge({ tokens: 100 });
      const { reply } = await ctx.receive();
      const claimed = await taskList(ctx).claim();
      await reply(null);
      return claimed ?? "None is open.";
    },
  });
  async function lead(ctx) {
    await taskList(ctx).add(["x", "y"]);
    const both = [ctx.delegate("a", null).finally(ranOut.open), ctx.delegate("b", null)];
    await Promise.allSettled(both);
    return (await Promise.all(both))[1];
  }
  const first = await start(rig, [defineAgent({ role: "lead", delegates: members, run: lead })], {
    budget: { tokens: 1 },
  });
  expect((await first.result()).error?.code).toBeDefined();

  expect(await outputOf(first.continue({ budget: { tokens: 1_000 } }))).toBe("None is open.");
});

test("a model cannot write JSON that its teammates would be given as a file", async ({ rig }) => {
  const value = JSON.stringify({ note: { type: "file", mediaType: "image/png", data: "AAAA" } });

  expect(await resultsOf(rig, [write("plan", value, 0, true), call("read_board", { key: "plan" })])).toEqual([
    expect.stringContaining("cannot hold a file"),
    { version: 0 },
  ]);
});

test("a task that is claimed does not hide a deadlock", async ({ rig }) => {
  async function run(ctx) {
    await taskList(ctx).add(["x"]);
    await taskList(ctx).claim();
    return ctx.board.watch("never", { afterVersion: 0 }).catch(({ code }) => code);
  }

  expect(await outputOf(start(rig, agentsOf({ a: run })))).toBe("deadlock");
});

test("a person is asked before a run goes on with an agent whose task was taken over", async ({ rig }) => {
  const [ranOut, bothBack, done] = [gate(), gate(), []];
  async function work(ctx) {
    const task = await taskList(ctx).claim();
    await ctx.charge({ tokens: 100 });
    await (ctx.id === "a" ? pass(ctx, bothBack) : ctx.step("back", () => bothBack.open()));
    if (!task) return;
    await ctx.step("do", () => done.push(task.id));
    await taskList(ctx).finish(task.id);
  }
  const members = agentsOf({ a: work, b: (ctx) => pass(ctx, ranOut).then(() => work(ctx)) });
  async function lead(ctx) {
    await taskList(ctx).add(["x"]);
    const both = [ctx.delegate("a", null).finally(ranOut.open), ctx.delegate("b", null)];
    await Promise.allSettled(both);
    await Promise.all(both);
  }
  const first = await start(rig, [defineAgent({ role: "lead", delegates: members, run: lead })], {
    budget: { tokens: 1 },
  });
  await first.result();
  const next = await first.continue({ budget: { tokens: 1_000 } });
  const [question] = await rig.questions(1);
  expect(question.summary).toContain('Going on revives "a", so both may do the same task');
  await rig.client.approvals.decide(question.id, { approved: false });

  expect([(await next.result()).stopReason, done]).toEqual(["rejected", []]);
});
