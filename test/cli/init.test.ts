import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { shell } from "./helpers.js";

const stepsIn = (stdout: string): string[] => stdout.match(/(?<=^ {2})\S.*/gm) ?? [];

test("the printed steps work in an empty folder, with no key, no Redis URL and no install", async () => {
  const { purser, paste } = shell({ REDIS_URL: undefined });
  const { stdout } = await purser(["init"]);
  const [run, tests, check, ...others] = stepsIn(stdout);
  expect(stdout).toContain(run.replace(/ run .*/, " up fleet.ts --watch"));

  expect(await paste(run)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("[scripted, no model] Everyone gets 25 days"),
  });
  expect(await paste(tests)).toMatchObject({ code: 0, stdout: expect.stringContaining("pass 2") });
  expect(await paste(check)).toMatchObject({ code: 0, stdout: expect.stringContaining("0 findings, 0 warnings") });
  expect(others).toEqual([]);
});

test("the starter's test fails once its fleet is broken", async () => {
  const { purser, paste, cwd } = shell();
  const [, tests] = stepsIn((await purser(["init"])).stdout);
  const fleet = join(cwd, "fleet.ts");
  writeFileSync(fleet, readFileSync(fleet, "utf8").replace("tools: [search]", "tools: []"));

  expect(await paste(tests)).toMatchObject({ code: 1, stdout: expect.stringContaining("fail 1") });
});

test("the starter passes the linter", async () => {
  const { purser, cwd } = shell();
  await purser(["init"]);
  const args = ["check", "--error-on-warnings", "--indent-style=space", "--line-width=120"];

  expect(spawnSync(resolve("node_modules/.bin/biome"), args, { cwd, encoding: "utf8" })).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("Checked 3 files"),
  });
});

test("names that are taken are all reported, and nothing is written", async () => {
  const { purser, cwd } = shell();
  writeFileSync(join(cwd, "input.json"), "mine");
  symlinkSync("nowhere", join(cwd, "fleet.test.ts"));

  expect(await purser(["init"])).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("already has fleet.test.ts, input.json"),
  });
  expect(readdirSync(cwd).sort()).toEqual(["fleet.test.ts", "input.json"]);
  expect(readFileSync(join(cwd, "input.json"), "utf8")).toBe("mine");
});
