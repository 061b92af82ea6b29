import { defineAgent } from "purser";
import { expect } from "vitest";
import { test } from "../support/rig.js";
import { shell } from "./helpers.js";

const desk = defineAgent({ role: "desk", run: (ctx, usd: number) => ctx.charge({ usd }) });

test("runs lists those that match its options, and refuses what it cannot read", async ({ rig }) => {
  await rig.localWorker([desk]);
  const ids: string[] = [];
  for (const usd of [0.1, 0.5, 2, 0.7]) {
    const run = await rig.client.start("desk", usd, { budget: { usd: 1 }, thread: usd < 0.6 ? "early" : "late" });
    ids.push((await run.result()).runId);
  }
  const { purser } = shell({ PURSER_FLEET: rig.name });
  const [costly, stopped, none, badTime, badState] = await Promise.all(
    [
      `--since 1h --until ${new Date(Date.now() + 60_000).toISOString()} --state ended --min-usd 0.1 --max-usd 0.6 --thread early --limit 1 --json`,
      `--stop-reason budget_exhausted --role desk --id ${ids[2].slice(0, 5)} --json`,
      "--until 1h",
      "--since yesterday",
      "--state failed",
    ].map((options) => purser(["runs", ...options.split(" ")])),
  );
  expect([costly, stopped].map(({ stdout }) => JSON.parse(stdout))).toMatchObject([
    [{ runId: ids[1] }],
    [{ runId: ids[2] }],
  ]);
  expect(none).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("has no runs that match") });
  expect(badTime).toMatchObject({ code: 2, stderr: expect.stringMatching(/--since "yesterday" is not a time.*90m/) });
  expect(badState).toMatchObject({ code: 2, stderr: expect.stringMatching(/state: .*"ended"/) });
});
