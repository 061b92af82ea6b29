import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { tempFolder } from "../server/helpers.js";

const TIMEOUT_MS = 300_000;
const NPM_FLAGS = ["--prefer-offline", "--no-audit", "--no-fund"];

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  // `npm test` describes this checkout in variables, which the npm of another project must not inherit.
  const env = Object.entries(process.env).filter(([name]) => !/^npm_(package|config_local_prefix)/.test(name));
  const { stdout } = await promisify(execFile)(program, args, { cwd, env: Object.fromEntries(env) }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** Packs a copy without `prepare`, which would rebuild `dist/` under the other tests. */
async function tarball(): Promise<string> {
  const copy = tempFolder();
  const { default: manifest } = await import("../../package.json", { with: { type: "json" } });
  for (const name of manifest.files) cpSync(name, join(copy, name), { recursive: true });
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  return join(copy, (await run(copy, "npm", "pack", "--silent")).trim());
}

/** Does what `purser init` prints, in a folder that has no packages in it or above it. */
async function followInit(purser: string): Promise<string[]> {
  const empty = tempFolder();
  const steps = (await run(empty, purser, "init")).match(/(?<=^ {2})\S.*/gm) ?? [];
  const outputs: string[] = [];
  for (const step of steps) outputs.push(await run(empty, "/bin/sh", "-c", step));
  return outputs;
}

/** For each library that users must be able to audit: how many copies npm sees, and whether the package holds another. */
async function librariesIn(project: string): Promise<Record<string, { installed: number; isBundled: boolean }>> {
  const lib = join(project, "node_modules/purser/dist/lib");
  const code = readdirSync(lib).map((name) => readFileSync(join(lib, name), "utf8"));
  // esbuild heads each module that it takes in with a comment that gives its path.
  const isBundled = (name: string): boolean => code.some((text) => text.includes(`node_modules/${name}/`));
  const folders = (await run(project, "npm", "ls", "--all", "--parseable")).split("\n");
  return Object.fromEntries(
    ["bullmq", "ioredis", "pino", "commander"].map((name) => [
      name,
      {
        installed: folders.filter((path) => path.endsWith(`/node_modules/${name}`)).length,
        isBundled: isBundled(name),
      },
    ]),
  );
}

async function installAndUse(source: string): Promise<unknown> {
  const project = tempFolder();
  cpSync("test/package/project", project, { recursive: true });
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, "input.json"), '{ "text": "four" }');
  await run(project, "npm", "install", ...NPM_FLAGS, source);

  const purser = join(project, "node_modules/.bin/purser");
  // A second starter, where the compiler can find the package.
  mkdirSync(join(project, "starter"));
  await run(join(project, "starter"), purser, "init");
  const nodeTypes = ["--types", "node", "--typeRoots", resolve("node_modules/@types")];
  const tsc = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", ...nodeTypes, "types.ts"];
  const [review, own, typeErrors, starter] = await Promise.all([
    run(project, purser, "demo", "contract-review", "--json"),
    run(project, purser, "run", "fleet.ts", "counter", "--input", "input.json"),
    run(project, resolve("node_modules/.bin/tsc"), ...tsc, "starter/fleet.test.ts"),
    followInit(purser),
  ]);
  const dashboard = readdirSync(join(project, "node_modules/purser/dist/dashboard")).sort();
  const notices = readFileSync(join(project, "node_modules/purser/dist/lib/LICENSES.txt"), "utf8");
  const libraries = await librariesIn(project);
  return {
    review: JSON.parse(review).stopReason,
    own: JSON.parse(own),
    typeErrors,
    starter,
    dashboard,
    notices,
    libraries,
  };
}

const WORKING = {
  review: "done",
  own: { length: 4, sharesErrors: true },
  typeErrors: "",
  dashboard: ["LICENSES.txt", "icon.svg", "index.html", "main.css", "main.js"],
  notices: expect.stringMatching(/^commander [\d.]+\n\n\(The MIT License\)/m),
  libraries: {
    bullmq: { installed: 1, isBundled: false },
    ioredis: { installed: 1, isBundled: false },
    pino: { installed: 1, isBundled: false },
    // It shows that a bundled library would be found.
    commander: { installed: 0, isBundled: true },
  },
  starter: ["[scripted, no model] Everyone gets 25 days", "pass 2", "0 findings, 0 warnings"].map((text) =>
    expect.stringContaining(text),
  ),
};

test("from npm pack, it runs the example, the starter and a user's typed fleet", { timeout: TIMEOUT_MS }, async () => {
  expect(await installAndUse(await tarball())).toEqual(WORKING);
});
