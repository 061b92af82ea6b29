// Shows that the judge can tell: breaks one guard in a temporary copy of the built package.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Violation } from "./judge.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BUNDLE = "dist/lib";

interface Sabotage {
  find: string;
  put: string;
  caughtBy: Violation["rule"];
  /** The faults that bring it out, if it needs any. */
  only?: string[];
}

export const SABOTAGES: Record<string, Sabotage> = {
  // A worker whose turn was taken away can still write for it.
  fence: { find: " or agent.epoch ~= turn.epoch", put: "", caughtBy: "repeat", only: ["freeze a worker"] },
  // A call is admitted as if no other held anything.
  hold: { find: "(need > free or ", put: "(", caughtBy: "budget" },
};

/** The file of the bundle that has the Lua, and its text with the guard broken. */
export function sabotagedLua(name: string): { file: string; text: string } {
  const { find, put } = SABOTAGES[name];
  const read = (file: string) => readFileSync(join(ROOT, BUNDLE, file), "utf8");
  const file = readdirSync(join(ROOT, BUNDLE)).find((file) => read(file).includes("function Transitions.start"));
  const parts = read(file).split(find);
  if (parts.length !== 2) throw new Error(`The Lua has "${find}" ${parts.length - 1} times. Update SABOTAGES.${name}.`);
  return { file, text: parts.join(put) };
}

/** `main` is the copy's `purser` command. */
export function sabotagedCopy(name: string): { main: string; remove(): void } {
  const { file, text } = sabotagedLua(name);
  const folder = mkdtempSync(join(tmpdir(), "purser-"));
  for (const path of ["dist", "package.json"]) cpSync(join(ROOT, path), join(folder, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, BUNDLE, file), text);
  return { main: join(folder, "dist/lib/main.js"), remove: () => rmSync(folder, { recursive: true }) };
}
