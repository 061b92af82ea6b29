import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { descendantsOf, FLEET, shell, survivorsOf } from "./helpers.js";

const PRIVATE = { REDIS_URL: undefined, PURSER_FLEET: undefined };

test("a run on the private Redis leaves no process, and later commands report on it", async () => {
  const { launch, purser } = shell(PRIVATE);
  const command = launch(["run", FLEET, "lead", "--json", "--tokens", "2000"], { act: "fan out" });
  const [, id = ""] = await command.says(/Run (\w+) started/);
  const started = descendantsOf(command.child.pid);
  const { code, stdout, stderr } = await command.ended;
  expect(code).toBe(0);
  expect(JSON.parse(stdout).output).toHaveLength(150);
  expect(stderr).toMatch(/^lead starts echo$.*^151 of 151 agents ended \(151 done\)$.*1,500 of 2,000 tokens/ms);
  expect(started.length).toBeGreaterThan(3);
  expect(survivorsOf(started)).toEqual([]);

  const head = launch(["log", id]);
  head.child.stdout.once("data", () => head.child.stdout.destroy());
  const asked = [["runs"], ["runs", "--json"], ["show", id], ["show", id, "--json"], ["log", id], ["doctor"]];
  const [runs, runsJson, show, showJson, log, doctor] = await Promise.all(asked.map((args) => purser(args)));
  expect(await head.ended).toMatchObject({ code: 0, stderr: "" });
  expect(runs?.stdout).toMatch(new RegExp(`^${id} .* done +lead +1,500 of 2,000 tokens$`, "m"));
  expect(JSON.parse(String(runsJson?.stdout))).toMatchObject([{ runId: id, stopReason: "done" }]);
  expect(show?.stdout).toMatch(/^lead +done .*\n… and 150 more agents.*\n.*\necho +150 done +1,500 tokens$/m);
  expect(JSON.parse(String(showJson?.stdout))).toMatchObject(JSON.parse(stdout));
  const envelopes = String(log?.stdout).trim().split("\n");
  expect(envelopes.reduce((sum, line) => sum + JSON.parse(line).tokens, 0)).toBe(1_500);
  expect(doctor).toMatchObject({ code: 0, stdout: expect.stringContaining("audited 1 run.\nNo problems.") });
});

test("input with a BOM, CRLF and any script arrives whole, and large output is not cut", async () => {
  const { purser, cwd } = shell();
  writeFileSync(join(cwd, "my 输入 🙂.json"), '\uFEFF{\r\n"text": "合同 👩‍⚖️",\r\n"times": 50000\r\n}\r\n');
  const { code, stdout } = await purser(["run", FLEET, "echo", "--input", "my 输入 🙂.json"]);
  expect(code).toBe(0);
  expect(stdout === `${"合同 👩‍⚖️".repeat(50_000)}\n`).toBe(true);
});

test("a handler shares the command's copy of purser, even from a folder where it is not installed", async () => {
  const { purser, cwd } = shell();
  const source = `
    import { defineAgent, defineFleet, PurserError } from "purser";
    import { z } from "zod";
    const run = (ctx) => ctx.charge({ tokens: 1e12 }).catch((error) => error instanceof PurserError);
    export default defineFleet({ name: process.env.FLEET_NAME, agents: [defineAgent({ role: "a", output: z.boolean(), run })] });`;
  writeFileSync(join(cwd, "我的 fleet.js"), source);
  expect(await purser(["run", "我的 fleet.js", "a"])).toMatchObject({ code: 0, stdout: "true\n" });
});

test("a failed run exits 1, shows its error as text, and leaves no process", async () => {
  const { launch, purser } = shell();
  const command = launch(["run", FLEET, "lead"], { act: "throw" });
  const [, id = ""] = await command.says(/Run (\w+) started/);
  const started = descendantsOf(command.child.pid);
  const { code, stdout, stderr } = await command.ended;
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toContain("bad \\u001b]0;title\\u0007 news");
  expect(survivorsOf(started)).toEqual([]);
  expect((await purser(["show", id])).stdout).toMatch(/bad \\u001b.*Partial result:\nhalf/s);
});

test("a parked run says why, and doctor reports it", async () => {
  const { launch, purser } = shell();
  const command = launch(["run", FLEET, "lead"], { act: "nap" });
  const [, pid] = await command.says(/asleep in (\d+)/);
  process.kill(Number(pid), "SIGKILL");
  await command.says(/"lead" is parked\. .*step of/);
  const [, id = ""] = await command.says(/Run (\w+) started/);

  const [show, doctor] = await Promise.all([purser(["show", id]), purser(["doctor", "--json"])]);
  expect(show.stdout).toContain("is parked");
  expect(doctor.code).toBe(1);
  expect(JSON.parse(doctor.stdout).problems).toMatchObject([{ message: expect.stringContaining("is parked") }]);
});

test("SIGKILL of the command ends a blocked worker, its subprocess and the private Redis", async () => {
  const command = shell(PRIVATE).launch(["run", FLEET, "lead"], { act: "block" });
  await command.says(/in flight/);
  const started = descendantsOf(command.child.pid);
  expect(started.map(({ args }) => args)).toContain("sleep 60");
  command.child.kill("SIGKILL");
  // They are not our children, so there is no event to await.
  await expect.poll(() => survivorsOf(started), { timeout: 15_000 }).toEqual([]);
});

test("a worker that cannot start ends the command with one verdict", async () => {
  const { purser, cwd } = shell();
  const source = `export { default } from ${JSON.stringify(FLEET)}; if (process.argv.includes("echo")) throw new Error("no key");`;
  writeFileSync(join(cwd, "fleet.ts"), source);
  const { code, stderr } = await purser(["run", "fleet.ts", "lead"], { act: "catch" });
  expect(code).toBe(1);
  expect(stderr).toMatch(/no key.*The worker for "echo" ended before it was ready/s);
});
