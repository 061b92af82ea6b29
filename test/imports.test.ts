import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "./server/helpers.js";

/** The imports, written as "file -> module", that the linter refuses. */
function refusedAmong(imports: string[]): string[] {
  const root = tempFolder();
  copyFileSync("biome.json", join(root, "biome.json"));
  const files = imports.map((line, index) => {
    const [pattern = "", module] = line.split(" -> ");
    const file = pattern.replace("*", `case${index}`);
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), `export { thing } from "${module}";\n`);
    return file;
  });
  const biome = resolve("node_modules/@biomejs/biome/bin/biome");
  const args = [biome, "lint", "--vcs-enabled=false", "--reporter=github", "--max-diagnostics=none"];
  const { stdout } = spawnSync(process.execPath, args, { cwd: root, encoding: "utf8" });
  const findings = stdout.split("\n").filter((line) => line.includes("noRestrictedImports"));
  return imports.filter((_, index) => findings.some((line) => line.includes(`${files[index]},`)));
}

test("the linter refuses imports that point the wrong way, and no others", () => {
  const wrong = [
    "packages/core/src/*.ts -> @purser/store/socket-url",
    "packages/core/src/*.ts -> @purser/agents",
    "packages/core/src/*.ts -> ../../store/src/index.js",
    "packages/core/src/*.ts -> node:fs",
    "packages/core/src/*.ts -> ioredis",
    "packages/agents/src/*.ts -> @purser/engine",
    "packages/agents/src/*.ts -> @purser/store/runs",
    "packages/agents/src/*.ts -> node:fs/promises",
    "packages/store/src/*.ts -> @purser/engine",
    "packages/store/src/topology/*.ts -> purser",
    "packages/store/src/*.ts -> @purser/redis-server/find",
    "packages/redis-server/src/*.ts -> @purser/engine",
    "packages/client/src/*.ts -> @purser/engine",
    "packages/client/src/*.ts -> @purser/agents",
    "packages/client/src/*.ts -> @purser/control",
    "packages/client/src/*.ts -> bullmq",
    "packages/engine/src/*.ts -> @purser/worker",
    "packages/engine/src/*.ts -> ioredis",
    "packages/control/src/*.ts -> bullmq",
    "packages/testing/src/*.ts -> @purser/cli",
    "packages/testing/src/*.ts -> ../../../apps/cli/src/main.js",
    "packages/testing/src/*.ts -> ioredis",
    "apps/cli/src/*.ts -> ioredis",
    "examples/*.ts -> bullmq",
  ];
  const right = [
    "packages/core/src/*.ts -> zod",
    "packages/agents/src/*.ts -> @purser/core",
    "packages/store/src/*.ts -> ioredis",
    "packages/store/src/*.ts -> bullmq",
    "packages/store/src/*.ts -> ../generated/lua.js",
    "packages/store/src/topology/*.ts -> @purser/core/log",
    "packages/redis-server/src/*.ts -> @purser/store/socket-url",
    "packages/client/src/*.ts -> @purser/store/socket-url",
    "packages/engine/src/*.ts -> @purser/agents",
    "packages/engine/src/*.test.ts -> ioredis",
    "packages/testing/src/*.ts -> @purser/engine",
    "apps/cli/src/*.ts -> @purser/worker",
    "examples/*.ts -> purser",
    "test/*.ts -> bullmq",
  ];
  expect(refusedAmong([...wrong, ...right])).toEqual(wrong);
});
