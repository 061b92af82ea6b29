import { mkdirSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { adviser } from "@purser/cli/advice";
import { expect, onTestFinished, test, vi } from "vitest";
import { tempFolder } from "../server/helpers.js";
import { DESK, deskShell } from "./helpers.js";

test("while a switch is on, start, run and doctor say so, and runs wait for resume", async () => {
  const { launch, purser, paste, client } = await deskShell();
  expect((await purser(["kill"])).stdout).toContain("is now on for the whole fleet");
  const tool = await purser(["kill", "--model", "it's big"]);
  const command = launch(["run", DESK, "desk"], "finish");
  const [started, doctor] = await Promise.all([purser(["start", "desk"], "finish"), purser(["doctor"])]);
  const notice = /kill switch is on for the whole fleet.*with: (.*)/;
  expect(started.stderr).toMatch(notice);
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(notice) });
  expect(tool.code).toBe(0);
  const [, advice] = await command.says(notice);
  const run = client.run(started.stdout.trim());
  await expect.poll(async () => (await run.status()).state, { timeout: 10_000 }).toBe("paused");

  const [, next] = /still on for the model "it's big".*with: (.*)/.exec((await paste(advice)).stdout) ?? [];
  expect(await command.ended).toMatchObject({ code: 0, stdout: "finished\n" });
  expect((await run.result()).output).toBe("finished");
  expect((await paste(next)).stdout).toBe(`The kill switch is now off for the model "it's big".\n`);
});

test("a misspelt role or tool is refused, and changes nothing", async () => {
  const { purser } = await deskShell();
  const commands = [["kill"], ["resume"], ["breakers", "--reset"]];
  for (const ended of await Promise.all(commands.map((args) => purser([...args, "--role", "dsek"])))) {
    expect(ended).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("Use one of: desk") });
  }
  expect(await purser(["kill", "--tool", "flakey"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("flaky"),
  });
  expect((await purser(["resume"])).stdout).toBe("The kill switch was not on for the whole fleet.\n");
});

test("kill --terminate ends the runs", async () => {
  const { purser, client } = await deskShell();
  const run = await client.start("desk", "linger");
  expect((await purser(["kill", "--terminate"])).stdout).toContain("Ended 1 run.");
  expect((await run.result()).stopReason).toBe("killed");
});

test("breakers lists those that are open, and resets only the ones named", async () => {
  const { purser, client } = await deskShell();
  await (await client.start("desk", "fail")).result();
  expect((await purser(["breakers"])).stdout).toMatch(/^desk +tool flaky +1 +open until .*\ndesk +tool shaky/m);
  expect(await purser(["breakers", "--reset", "--model", "it's big"])).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("No breaker"),
  });
  await purser(["breakers", "--reset", "--role", "desk", "--tool", "flaky"]);
  expect(JSON.parse((await purser(["breakers", "--json"])).stdout)).toMatchObject([{ name: "shaky", state: "open" }]);
});

test("a suggested command never holds a password", () => {
  for (const redisUrl of ["redis://:hunter2@127.0.0.1:1", "redis://127.0.0.1:1?password=hunter2"]) {
    expect(adviser("desk", { redisUrl })("resume")).toMatch(/ resume --fleet desk$/);
  }
});

// The program beside the module under test, which is not the bundled one.
const MAIN = createRequire(import.meta.url).resolve("@purser/cli/main");

test.for([
  ["bin", MAIN, "purser"],
  ["node_modules/.bin", MAIN, `node ${MAIN}`],
  ["bin", process.execPath, `node ${MAIN}`],
])(
  "a suggested command says `purser` only if the user's shell would find this copy (%s)",
  ([name, target, command]) => {
    const folder = join(tempFolder(), name);
    mkdirSync(folder, { recursive: true });
    symlinkSync(target, join(folder, "purser"));
    vi.stubEnv("PATH", folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(adviser("desk", {})("resume")).toBe(`${command} resume --fleet desk`);
  },
);
