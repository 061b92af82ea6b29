import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "./server/helpers.js";

/** Those of the files, given by path and text, in which the linter finds that rule broken. */
function breaking(rule: string, files: Record<string, string>): string[] {
  const root = tempFolder();
  copyFileSync("biome.json", join(root, "biome.json"));
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), text);
  }
  const biome = resolve("node_modules/@biomejs/biome/bin/biome");
  const args = [biome, "lint", "--vcs-enabled=false", "--reporter=github", "--max-diagnostics=none"];
  const { stdout } = spawnSync(process.execPath, args, { cwd: root, encoding: "utf8" });
  const findings = stdout.split("\n").filter((line) => line.includes(rule));
  return Object.keys(files).filter((file) => findings.some((line) => line.includes(`${file},`)));
}

/** The imports, written as "file -> module", that the linter refuses. */
function refusedAmong(imports: string[]): string[] {
  const files = imports.map((line, index) => {
    const [pattern = "", module] = line.split(" -> ");
    return [pattern.replace("*", `case${index}`), `export { thing } from "${module}";\n`];
  });
  const refused = breaking("noRestrictedImports", Object.fromEntries(files));
  return imports.filter((_, index) => refused.includes(files[index][0]));
}

test("the linter refuses a circle of imports, and allows one of types only where they define each other", () => {
  const typeFrom = (name: string): string => `import type { A } from "./${name}.js";\nexport type B = A;\n`;
  const valueFrom = (name: string): string => `import { a } from "./${name}.js";\nexport const b = a;\n`;
  const wrong = {
    "packages/agents/src/one.ts": valueFrom("two"),
    "packages/agents/src/two.ts": typeFrom("one"),
    "packages/core/src/agent.ts": valueFrom("tool"),
    "packages/core/src/tool.ts": valueFrom("agent"),
  };
  const right = {
    "packages/core/src/run/context.ts": typeFrom("contract"),
    "packages/core/src/run/contract.ts": typeFrom("context"),
  };
  expect(breaking("noImportCycles", { ...wrong, ...right })).toEqual(Object.keys(wrong));
});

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
    "packages/engine/src/*.test.ts -> node:child_process",
    "apps/cli/src/*.test.ts -> ../../../test/support/rig.js",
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
