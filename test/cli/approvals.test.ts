import { userInfo } from "node:os";
import { expect, test } from "vitest";
import { DESK, deskShell, firstQuestion, MAIN, shell } from "./helpers.js";

test("without a terminal, run prints the command that decides, and waits", async () => {
  const { launch, paste } = shell();
  const command = launch(["run", DESK, "desk"], "refund");
  const [, advice] = await command.says(/Approve: (.*)/);
  expect((await paste(advice)).code).toBe(0);
  const { code, stdout, stderr } = await command.ended;
  expect({ code, stdout }).toEqual({ code: 0, stdout: "refunded 120\n" });
  expect(stderr).toContain(`was approved by ${userInfo().username}`);
});

test("approvals shows the whole call as text, and a decision that loses names the winner", async () => {
  const { purser, client } = await deskShell();
  const [run, other] = [
    await client.start("desk", "refund"),
    await client.start("desk", "refund", { tenant: "ac me" }),
  ];
  const [id] = await Promise.all([firstQuestion(run), firstQuestion(other)]);
  const [listed, text, json, mistyped, retried, ...ofTenant] = await Promise.all([
    purser(["runs"]),
    purser(["approvals"]),
    purser(["approvals", "--run", run.id, "--json"]),
    purser(["approvals", "--run", "nothing"]),
    purser(["approve", id, "--retry"]),
    ...["approvals", "runs"].map((list) => purser([list, "--tenant", "ac me", "--json"])),
  ]);
  expect(listed.stdout).toMatch(new RegExp(`${run.id} .* awaits approval `));
  for (const { stdout } of ofTenant) expect(JSON.parse(stdout)).toMatchObject([{ runId: other.id }]);
  expect(text.stdout).toMatch(/usd: 120.*(long ){60}\\u001b\[2J\\u009bend/s);
  expect(text.stdout).toContain(`(${id}, open until`);
  expect(text.stdout).toMatch(new RegExp(`${other.id}\\S+, tenant "ac me", open until`));
  expect(JSON.parse(json.stdout)).toMatchObject([{ id, tool: "refund" }]);
  expect(mistyped.code).toBe(2);
  expect(retried).toMatchObject({ code: 2, stderr: expect.stringContaining("Leave them out") });

  expect((await purser(["reject", id, "--by", "ann", "--reason", "too much"])).code).toBe(0);
  expect(await purser(["approve", id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("rejected by ann: too much"),
  });
  expect((await run.result()).output).toBe("rejected");
});

test("an interrupted call needs a retry or a valid result", async () => {
  const { launch, purser } = shell();
  const command = launch(["run", DESK, "desk"], "wire");
  process.kill(Number((await command.says(/wiring in (\d+)/))[1]), "SIGKILL");
  const [, first = ""] = await command.says(/approve (\S+) --retry/);
  const [bare, invalid] = await Promise.all([
    purser(["approve", first]),
    purser(["approve", first, "--result", "null"]),
  ]);
  expect(bare).toMatchObject({ code: 2, stderr: expect.stringMatching(/--result JSON.*--retry/) });
  expect(invalid).toMatchObject({ code: 2, stderr: expect.stringContaining("expected object") });

  await purser(["approve", first, "--retry"]);
  process.kill(Number((await command.says(/wiring in.*wiring in (\d+)/s))[1]), "SIGKILL");
  const [, second = ""] = await command.says(/--retry.*approve (\S+) --retry/s);
  await purser(["approve", second, "--result", '{"receipt":7}']);
  expect(JSON.parse((await command.ended).stdout)).toEqual({ receipt: 7 });
});

test("show adds the board, its conflicts and open questions, as text", async () => {
  const { purser, client } = await deskShell();
  const run = await client.start("desk", "board");
  const id = await firstQuestion(run);
  const [{ stdout }, json] = await Promise.all([purser(["show", run.id]), purser(["show", run.id, "--json"])]);
  expect(stdout).toContain(`  Ship\\u001b[2J it?\nApprove: node ${MAIN} approve`);
  expect(stdout).toContain('Board:\n  plan  fact      v1  desk  "first\\u009b"\n  text  document  v2  desk  "one two"');
  expect(stdout).toContain(
    `text: desk's edit of v2 failed its check ("Long\\u009b"). Refused: [{"find":"","replace":" three"}]`,
  );
  expect(stdout).toContain('plan: desk expected v0, but desk had written v1. Refused: "second"');
  expect(JSON.parse(json.stdout)).toMatchObject({
    approvals: [{ id }],
    board: { conflicts: [{ key: "plan" }, { key: "text" }] },
  });
});

test("approve takes edited arguments, and approvals lists what was decided", async () => {
  const { purser, client } = await deskShell();
  const run = await client.start("desk", "refund");
  const id = await firstQuestion(run);
  const [{ args }] = await client.approvals.list();
  expect(await purser(["approve", id, "--answer", "Half"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("ctx.approval"),
  });
  expect((await purser(["approve", id, "--by", "ann", "--args", JSON.stringify({ ...args, usd: 60 })])).code).toBe(0);
  expect((await run.result()).output).toBe("refunded 60");
  expect((await purser(["approvals", "--decided"])).stdout).toMatch(
    /It was approved by ann, with the arguments .*"usd":60/,
  );
});
