import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../test/server/helpers.js";

const ECHO = "console.log(JSON.stringify(process.argv.slice(2))); process.exitCode = Number(process.env.STATUS ?? 0);";
const BUILD = `
  import { cpSync } from "node:fs";
  import { hashSources, recordBuild } from "./setup/checkout.mjs";
  cpSync("apps/cli/src/main.js", "dist/lib/main.js");
  cpSync("apps/cli/src/main.js", "node_modules/vitest/vitest.mjs");
  recordBuild(".", hashSources("."));`;

/** A tiny checkout with the real set-up script. Its PATH holds only the programs that a test puts there. */
function checkout(programs: Record<string, string>) {
  const root = join(tempFolder(), "my 合同");
  const write = (path: string, text: string): void => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  };
  const lock = (version: string): void =>
    write("package-lock.json", JSON.stringify({ packages: { "node_modules/vitest": { version } } }));

  cpSync("scripts", join(root, "scripts"), { recursive: true });
  write("scripts/build.mjs", BUILD);
  write("apps/cli/src/main.js", ECHO);
  lock("1.0.0");
  const npm = "echo noise; mkdir -p node_modules; cp package-lock.json node_modules/.package-lock.json";
  for (const [name, body] of Object.entries({ npm, ...programs })) {
    write(`bin/${name}`, `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`);
  }
  const run = (args: string[], env = {}) =>
    spawnSync(process.execPath, ["scripts/run.mjs", ...args], {
      cwd: root,
      env: { PATH: join(root, "bin"), ...env },
      encoding: "utf8",
    });
  return { run, write, lock };
}

test("the first start installs and builds, and later ones do only what a change calls for", () => {
  const { run, write, lock } = checkout({ "redis-server": "" });
  const first = run(["start", "--template", "a b.md"]);
  expect(first.stderr).toMatch(/Installing dependencies.*Building/s);
  expect(JSON.parse(first.stdout)).toEqual(["demo", "contract-review", "--template", "a b.md"]);

  write("apps/cli/src/main.test.ts", "");
  expect(run(["start"]).stderr).toBe("");
  write("apps/cli/src/other.ts", "");
  expect(run(["start"]).stderr).toBe("purser: Building.\n");
  lock("2.0.0");
  expect(run(["start"]).stderr).toContain("Installing dependencies");
});

test("the test command gets its arguments, and its status is ours", () => {
  const { run } = checkout({ "valkey-server": "" });
  expect(run(["test", "-t", "x"], { STATUS: "3" })).toMatchObject({ status: 3, stdout: '["run","-t","x"]\n' });
});

test("check needs no Redis, and runs the unit tests once the linter and the type checker have passed", () => {
  const npm = 'mkdir -p node_modules; cp package-lock.json node_modules/.package-lock.json; [ "$3" != "$FAILS" ]';
  const { run } = checkout({ npm });
  expect(run(["check"])).toMatchObject({ status: 0, stdout: '["run","--project=unit"]\n' });
  for (const FAILS of ["lint", "typecheck"]) {
    const stderr = expect.stringContaining(`npm run ${FAILS} failed`);
    expect(run(["check"], { FAILS })).toMatchObject({ status: 1, stdout: "", stderr });
  }
});

test("a failed install stops with the remedy and no stack trace", () => {
  const { status, stderr } = checkout({ npm: "exit 1" }).run(["start"]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/npm ci failed\. Correct what it reports above, then run this again\.\n$/);
});

test("Redis is installed once, into .tools, by the first package manager that works", () => {
  const conda = "mkdir -p .tools/redis/bin; cp bin/npm .tools/redis/bin/redis-server";
  const { run } = checkout({ docker: "exit 1", micromamba: "exit 1", conda, brew: "" });
  const { status, stderr } = run(["start"]);
  expect(status).toBe(0);
  expect(stderr).toMatch(/Installing Redis: micromamba.*did not install.*Installing Redis: conda/s);
  expect(stderr).not.toContain("brew");
  expect(run(["start"]).stderr).toBe("");
});

test("a running Docker makes an install needless", () => {
  const { status, stderr } = checkout({ docker: "", brew: "" }).run(["start"]);
  expect(status).toBe(0);
  expect(stderr).not.toContain("Redis");
});

test("nothing is installed for a run that asks for a container", () => {
  const { status, stderr } = checkout({ docker: "exit 1", brew: "" }).run(["test"], { PURSER_TEST_REDIS: "container" });
  expect(status).toBe(0);
  expect(stderr).not.toContain("Redis");
});

test("REDIS_URL serves the example, but never the tests", () => {
  const { run } = checkout({});
  expect(run(["start"], { REDIS_URL: "unused" }).status).toBe(0);
  expect(run(["test"], { REDIS_URL: "unused" })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Install Redis 7 or later"),
  });
});

test("apt is not run for an ordinary user who cannot be asked", () => {
  const { run, write } = checkout({ "apt-get": "", sudo: "" });
  write("user.cjs", "process.getuid = () => 1000;");
  const { status, stderr } = run(["start"], { NODE_OPTIONS: "--require ./user.cjs" });
  expect(status).toBe(1);
  expect(stderr).not.toContain("Installing Redis");
});
