import { resolve } from "node:path";
import { expect, test } from "vitest";
import { shell } from "./helpers.js";

const RUN = ["run", resolve("test/cli/fixtures/dispute.ts"), "lead"];

test("a conflict is listed with its claims, and takes no retry", async () => {
  const { launch, purser } = shell();
  const [, id = ""] = await launch(RUN).says(/For another conclusion: node \S+ approve (\S+) --result JSON/);
  const [listed, retry] = await Promise.all([purser(["approvals"]), purser(["approve", id, "--retry"])]);

  expect(listed.stdout).toMatch(/^lead asks you to settle a conflict.*question: Timeout\?.*leader: 10s/s);
  expect(listed.stdout).toContain('  a claims "10s" (confidence: 0.71)\n    cites doc/a, as of 2026-03-01\n');
  expect(listed.stdout).toContain('  b claims "30s\\u001b[2J" (confidence: 0.69)\n    cites nothing\n');
  expect(retry).toMatchObject({ code: 2, stderr: expect.stringMatching(/this is a conflict.*--result/) });
});

test.each([
  [["approve"], "answer 10s\n"],
  [["approve", "--result", '"20s"'], "answer 20s\n"],
  [["reject"], "needs_human\n"],
])("%j settles a conflict as %j", async (command, stdout) => {
  const { launch, purser } = shell();
  const run = launch(RUN);
  const [, id = ""] = await run.says(/main.js reject (\S+) /);

  expect((await purser([...command, id])).code).toBe(0);
  expect(await run.ended).toMatchObject({ code: 0, stdout });
});
