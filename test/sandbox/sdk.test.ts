import { generateText, stepCountIs } from "ai";
import { defineAgent } from "purser";
import { sandbox } from "purser/sandbox";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { test } from "../support/rig.js";
import { outputOf, start } from "../support/team.js";
import { call, entries, expectSameReplay, resultsIn, says, together } from "../teamwork/helpers.js";
import { needsSandbox, sleeper } from "./helpers.js";

needsSandbox();

test("a loop of the AI SDK can use every tool, and its commands take turns and run once", async ({ rig }) => {
  const { command, count } = sleeper();
  const m = says(
    together(
      call("write_file", { path: "log", text: "0\n" }),
      call("run_command", { command: "echo 1 >>log" }),
      call("run_command", { command: "echo 2 >>log; xargs <log" }),
    ),
    call("run_command", { command: "echo 3 | tee -a log", background: true }),
    call("read_output", { id: "command-3", wait: true }),
    together(call("read_file", { path: "log" }), call("read_file", { path: "missing" })),
    together(call("run_command", { command, background: true }), call("run_command", { command, background: true })),
    call("stop_command", { id: "command-4" }),
    "Done.",
  );
  const agent = defineAgent({
    role: "lead",
    model: "m",
    tools: sandbox({ backgroundTimeoutMs: 50_000 }).tools,
    async run(ctx) {
      const loop = { model: ctx.model(), tools: ctx.tools(), prompt: "Go.", stopWhen: stepCountIs(9) };
      const { text } = await generateText(loop);
      await ctx.sleep(1);
      return text;
    },
  });
  const run = await start(rig, [agent], { models: entries({ m }) });

  expect(await outputOf(run)).toBe("Done.");
  const started = (id: string) => ({ exitCode: null, output: "", id, note: expect.stringContaining("read_output") });
  expect(resultsIn(m.calls.at(-1))).toEqual([
    { bytes: 2 },
    { exitCode: 0, output: "" },
    { exitCode: 0, output: "0 1 2\n" },
    started("command-3"),
    { exitCode: 0, output: "3\n", next: null, running: false },
    { bytes: 8, text: "0\n1\n2\n3\n", next: null },
    expect.stringContaining('no file "missing"'),
    started("command-4"),
    started("command-5"),
    { exitCode: null, output: "", id: "command-4", stopped: "request" },
  ]);
  await eventually(count).toBe(0);
  await expectSameReplay(rig, run);
});
