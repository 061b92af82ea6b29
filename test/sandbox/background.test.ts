import { flipSwitch } from "@purser/store/fleet/controls";
import { readDepths } from "@purser/store/fleet/stats";
import { defineAgent } from "purser";
import { sandbox } from "purser/sandbox";
import { expect } from "vitest";
import { descendantsOf, survivorsOf } from "../cli/helpers.js";
import { eventually } from "../support/eventually.js";
import { test } from "../support/rig.js";
import { outputOf, start } from "../support/team.js";
import { call, dataOf, entries, expectSameReplay, noticesIn, resultsIn, says } from "../teamwork/helpers.js";
import { FLEET, failureOf, needsSandbox, play, scripted, sleeper } from "./helpers.js";

needsSandbox();

const id = "command-1";
const begin = (command: string) => ({ command, background: true });
const wait = call("wait_for_background");

function drive(rig, m, options = {}, more = {}) {
  const { tools } = sandbox({ backgroundTimeoutMs: 50_000, ...options });
  return start(rig, [defineAgent({ role: "lead", model: "m", tools, ...more })], { models: entries({ m }) });
}

async function outputUntil(ctx, shell, end: string) {
  for (let tries = 0; tries < 400; tries++) {
    const page = await ctx.call(shell.readOutput, { id });
    if (page.output.endsWith(end)) return page;
    await ctx.sleep(50);
  }
  throw new Error(`It never printed ${end}`);
}

test("a model is told of its command's end in a notice", async ({ rig }) => {
  const m = says(
    call("run_command", begin("echo made | tee file")),
    wait,
    call("read_file", { path: "file" }),
    "Done.",
  );
  const run = await drive(rig, m);
  expect(await outputOf(run)).toBe("Done.");
  const last = m.calls.at(-1);
  expect(resultsIn(last)[0]).toMatchObject({
    id,
    note: expect.stringContaining("You cannot answer before that notice"),
  });
  expect(noticesIn(last).map(dataOf)).toEqual([{ id, result: { id, exitCode: 0, output: "made\n" } }]);
  expect(resultsIn(last).at(-1)).toMatchObject({ text: "made\n" });
  await expectSameReplay(rig, run);
});

test("a command that is silent at a prompt is reported, and not killed", async ({ rig }) => {
  const ask = call("run_command", begin("printf 'Overwrite it? [y/N] '; read -t 40"));
  const m = says(ask, wait, call("read_output", { id }), "Too soon.", call("stop_background", { id }), "Done.");
  const helper = defineAgent({ role: "helper", run: () => null });
  const run = await drive(
    rig,
    m,
    { promptMs: 100 },
    { delegates: [helper], contracts: { helper: { background: true } } },
  );

  expect(await outputOf(run)).toBe("Done.");
  const last = m.calls.at(-1);
  expect(last.tools.filter(({ name }) => name === "wait_for_background")).toHaveLength(1);
  expect(resultsIn(last)[2]).toMatchObject({ running: true, prompt: "Overwrite it? [y/N]" });
  expect(noticesIn(last).map(dataOf)).toMatchObject([
    { id, prompt: "Overwrite it? [y/N]" },
    { pending: [id] },
    { id, result: { stopped: "request" } },
  ]);
  await expectSameReplay(rig, run);
});

test("a wait is not ended by a prompt that the command has gone past", async ({ rig }) => {
  const { command, count, pids } = sleeper();
  const [asked, last] = await play(rig, { promptMs: 100 }, async (_, ctx, shell) => {
    await ctx.call(shell.runCommand, begin(`exec 2>/dev/null; printf 'Fetching: '; ${command}; echo on; sleep 40`));
    const first = await ctx.call(shell.readOutput, { id, wait: true });
    await ctx.step("go on", async () => {
      await eventually(count).toBe(1);
      process.kill(pids()[0] as number);
    });
    await outputUntil(ctx, shell, "on\n");
    const waiting = ctx.call(shell.readOutput, { id, wait: true });
    await ctx.call(shell.stopCommand, { id });
    return [first, await waiting];
  });
  expect(asked).toMatchObject({ running: true, prompt: "Fetching:" });
  expect(last).toMatchObject({ running: false, output: "Fetching: on\n" });
});

test("it has its own copy, whose changes come in when it ends, and a file that both changed is reported", async ({
  rig,
}) => {
  const { command, count } = sleeper();
  const results = await play(rig, {}, async (sh, ctx, shell) => {
    await ctx.call(shell.runCommand, begin(`echo its >both; echo its >own; echo ready; ${command}`));
    const page = await outputUntil(ctx, shell, "ready\n");
    const meanwhile = await sh("ls; echo ours >both");
    const stopped = await ctx.call(shell.stopCommand, { id });
    const rest = await ctx.call(shell.readOutput, { id, offset: 3 });
    return [page, meanwhile.output, stopped, rest, (await sh("grep . *")).output];
  });
  expect(results).toMatchObject([
    { running: true, next: 6 },
    "",
    { exitCode: null, stopped: "request", conflicts: ["both"] },
    { output: "dy\n", next: null, running: false },
    "both:ours\nboth.command-1:its\nown:its\n",
  ]);
  expect(count()).toBe(0);
});

test("when its worker is killed it leaves no process, and another worker reports it lost, with its output", async ({
  rig,
}) => {
  const { command, count } = sleeper();
  const worker = await rig.worker(FLEET);
  const run = await rig.client.start("online", [
    ["run_command", begin(`echo so far; touch file; ${command}`)],
    ["go"],
    ["read_output", { id, wait: true }],
    ["stop_command", { id }],
    ["run_command", { command: "ls" }],
  ]);
  for await (const { type } of run.events()) if (type === "tool_progress") break;
  expect(count()).toBe(1);
  expect(await readDepths(rig.store, ["online"])).toMatchObject([{ running: 1 }]);
  const descendants = descendantsOf(worker.pid);
  expect(descendants.length).toBeGreaterThan(5);
  await worker.kill();
  await eventually(() => survivorsOf(descendants)).toEqual([]);
  await rig.expireLeases();
  await rig.worker(FLEET);
  await run.emit("go", 1);

  const lost = { output: "so far\n", stopped: "lost" };
  expect(await outputOf(run)).toMatchObject([{ id }, 1, { ...lost, next: null }, lost, { output: "" }]);
});

test.for(["cancel", "the kill switch", "the run's end"])("%s leaves no process behind", async (how, { rig }) => {
  const { command, count } = sleeper();
  async function script(_, ctx, shell) {
    await ctx.call(shell.runCommand, begin(`setsid bash -c '${command}' & ${command}`));
    await ctx.waitFor("end");
    return how === "the kill switch" ? ctx.call(shell.readOutput, { id, wait: true }) : null;
  }
  await rig.localWorker([scripted("agent", {}, script)]);
  const run = await rig.client.start("agent", null);
  await eventually(count).toBe(2);
  if (how === "the kill switch") await flipSwitch(rig.store, { tool: "run_command" }, { on: true });
  else await (how === "cancel" ? run.cancel() : run.emit("end"));
  await eventually(count).toBe(0);
  if (how !== "the kill switch") return;
  await flipSwitch(rig.store, { tool: "run_command" }, { on: false });
  await run.emit("end");
  expect(await outputOf(run)).toMatchObject({ stopped: "lost" });
});

test("an agent has at most four at once, and an id that it was not given is refused", async ({ rig }) => {
  const failures = await play(rig, {}, async (_, ctx, shell) => {
    const starts = [1, 2, 3, 4, 5].map(() => failureOf(ctx.call(shell.runCommand, begin("sleep 20"))));
    return [(await Promise.all(starts)).at(-1), await failureOf(ctx.call(shell.stopCommand, { id: "other" }))];
  });
  expect(failures).toEqual([
    expect.stringMatching(/^too_many_commands/),
    expect.stringContaining("you have: command-1, "),
  ]);
});
