import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../server/helpers.js";
import { MAIN } from "../support/purser-process.js";

const LIBRARIES = ["bullmq", "ioredis", "pino"];

/** Those of the libraries that Node has loaded when it exits. All are CommonJS, so even imported ones are in its cache. */
function loadedBy(...args: string[]): string[] {
  const folder = tempFolder();
  const [spy, list] = [join(folder, "spy.cjs"), join(folder, "loaded.txt")];
  const write = `require("node:fs").writeFileSync(${JSON.stringify(list)}, Object.keys(require.cache).join())`;
  writeFileSync(spy, `process.on("exit", () => ${write});`);
  const { status, stderr } = spawnSync(process.execPath, ["--require", spy, ...args], { encoding: "utf8" });
  expect(status, stderr).toBe(0);
  const loaded = readFileSync(list, "utf8");
  return LIBRARIES.filter((name) => loaded.includes(`/node_modules/${name}/`));
}

const importing = (...names: string[]): string[] => [
  "--input-type=module",
  "--eval",
  names.map((name) => `import "${name}";`).join(""),
];

test.for(["--help", "--version", "worker --help"])("`purser %s` loads none of BullMQ, ioredis and pino", (args) => {
  expect(loadedBy(MAIN, ...args.split(" "))).toEqual([]);
});

test.for(["purser", "purser/client"])("importing %s loads none of them", (name) => {
  expect(loadedBy(...importing(name))).toEqual([]);
});

test("each of them is seen when it is loaded", () => {
  expect(loadedBy(...importing(...LIBRARIES))).toEqual(LIBRARIES);
});
