import { narrate } from "@purser/cli/view/progress";
import type { Run, RunEvent } from "purser";
import { expect, test } from "vitest";
import { report } from "../../examples/runaway/demo.js";
import { DESK, shell } from "./helpers.js";

test("the runaway is ended as a loop before its budget would end it", async () => {
  const { purser } = shell({ REDIS_URL: undefined });
  const { code, stdout } = await purser(["demo", "runaway", "--json"]);
  const { stopReason, cycle, budget, agents } = JSON.parse(stdout);
  expect({ code, stopReason, cycle }).toEqual({
    code: 1,
    stopReason: "message_loop",
    cycle: ["worker-a", "worker-b", "worker-a"],
  });
  expect(budget.tokens.limit).toBe(300);
  expect(budget.tokens.spent).toBeLessThan(234);
  expect(agents[0].spent.tokens).toBe(34);
});

test("a demo explains the ending that it had, even if it is not the one it was written for", async () => {
  const deadlock = await shell({ REDIS_URL: undefined }).purser(["demo", "deadlock"]);
  expect(deadlock.code).toBe(1);
  expect(deadlock.stdout).toMatch(/confirm +writer → reviewer.*ended as deadlock, with the cycle (\w+) → \w+ → \1/s);
  const cancelled = await report({ stopReason: "cancelled" }, { width: 120 }, []);
  expect(cancelled).toContain("ended as cancelled before it could end as message_loop");
});

test("run shows the cycle of a deadlock", async () => {
  const { code, stderr } = await shell().purser(["run", DESK, "desk"], "deadlock");
  expect(code).toBe(1);
  expect(stderr).toMatch(/^Cycle: (\S+) → \S+ → \1$/m);
});

test.each([true, false])("a warning is shown whether or not there is a tree (%s)", async (isLive) => {
  const warning: RunEvent = { cursor: "1", agent: "desk", type: "warning", code: "tool_quiet", message: "No answer." };
  const run: Pick<Run, "events"> = {
    async *events() {
      yield warning;
    },
  };
  const lines: string[] = [];
  await narrate(run, { isLive, say: (line: string) => lines.push(line) });
  expect(lines).toEqual(["Warning from desk (tool_quiet): No answer."]);
});
