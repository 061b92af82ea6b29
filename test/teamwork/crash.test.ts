import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { test } from "../support/rig.js";
import { call, dataOf, expectSameReplay } from "./helpers.js";

const FLEET = new URL("./fleet.ts", import.meta.url);

/** Claims, works and finishes until no task is open. It knows only what its conversation says. */
function nextMove(results: string[]) {
  const [before, last] = [results.at(-2) ?? "", results.at(-1) ?? ""];
  const did = /did job-\d+/.exec(last);
  if (did) return call("finish_task", { id: dataOf(before).id, result: did[0] });
  const { claimed, task } = dataOf(last) ?? {};
  if (claimed === undefined) return call("claim_task");
  return claimed ? call("work", { task }) : { text: "The list is empty." };
}

test("four model-driven teammates finish 20 listed tasks, each once, through a crash", { timeout: 120_000 }, async ({
  rig,
}) => {
  const killed = gate();
  const stalled = new Set();
  rig.provider.respond = async ({ format, toolResults }) => {
    // One has just claimed its third task, one has done its work, and the others have finished theirs.
    const stallAt = { anthropic: 7, google: 8 }[format] ?? 6;
    if (toolResults.length === stallAt) await (stalled.add(format) && killed.opened);
    return nextMove(toolResults.map(({ text }) => text));
  };
  const doomed = await rig.worker(FLEET);
  const run = await rig.client.start("lead", null);
  await eventually(() => stalled.size).toBe(4);
  await rig.workers(2, FLEET);
  await doomed.kill();
  killed.open();

  const { stopReason, output } = await run.result();
  const jobs = Array.from({ length: 20 }, (_, index) => `job-${index + 1}`);
  expect(stopReason).toBe("done");
  expect(output).toMatchObject(jobs.map((task) => ({ task, state: "done", result: `did ${task}` })));
  expect(new Set(output.map(({ owner }) => owner)).size).toBe(4);
  expect(rig.service.calls.map(({ args }) => args.task).sort()).toEqual(jobs.sort());
  // Three calls for each task, two to end each agent, and the four that the crash interrupted.
  expect(rig.provider.calls).toHaveLength(20 * 3 + 4 * 2 + 4);
  await expectSameReplay(rig, run);
});
