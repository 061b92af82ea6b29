// Shows that the judge can tell: breaks one guard in a temporary copy of the built package.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { connect } from "purser";
import type { Violation } from "./judge.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BUNDLE = "dist/lib";

interface Sabotage {
  find: string;
  put: string;
  caughtBy: Violation["rule"];
  /** The faults that bring it out, if it needs any. */
  only?: string[];
  needsCluster?: true;
}

export const SABOTAGES: Record<string, Sabotage> = {
  // A worker whose turn was taken away can still write for it.
  fence: { find: " or agent.epoch ~= turn.epoch", put: "", caughtBy: "repeat", only: ["freeze a worker"] },
  // A call is admitted as if no other held anything.
  hold: { find: "(need > free or ", put: "(", caughtBy: "budget" },
  // Every replica is taken to have answered. A fleet that notices the loss asks before unsafe calls, so the surest sign
  // is the spend that nobody booked.
  replicas: {
    find: "this.connection.wait(expected, WAIT_MS)",
    put: "expected",
    caughtBy: "budget",
    only: ["fail over after a short lag"],
  },
  // An unsafe call whose answer went astray is said to have failed.
  transit: { find: "this.isUnsafe && failedInTransit(", put: "false && failedInTransit(", caughtBy: "effect" },
  // The same, of a message to a remote agent.
  a2a: { find: "isUnsafe && !neverConnected(error)", put: "false", caughtBy: "effect" },
  // An erasure passes over the tenant's memories.
  erase: { find: "owner: ownerOf(tenant), schedules", put: 'owner: ownerOf("nobody"), schedules', caughtBy: "guest" },
  // Shard 0 lends as if no shard had a slice.
  slices: { find: "take(free, other.size)", put: "", caughtBy: "cap", needsCluster: true },
  // A key or a thread is not looked for where it was begun before a growth.
  placement: { find: "const index of earlier", put: "const index of []", caughtBy: "key", needsCluster: true },
};

/** The file of the bundle that has the guard, and its text with the guard broken. */
export function sabotagedFile(name: string): { file: string; text: string } {
  const { find, put } = SABOTAGES[name];
  const files = readdirSync(join(ROOT, BUNDLE))
    .filter((file) => file.endsWith(".js"))
    .map((file) => ({ file, parts: readFileSync(join(ROOT, BUNDLE, file), "utf8").split(find) }));
  const count = files.reduce((sum, { parts }) => sum + parts.length - 1, 0);
  if (count !== 1) throw new Error(`The build has "${find}" ${count} times. Update SABOTAGES.${name}.`);
  const { file, parts } = files.find(({ parts }) => parts.length === 2);
  return { file, text: parts.join(put) };
}

/** `main` is the copy's `purser` command, and `connect` gives its client. */
export function sabotagedCopy(name: string): { main: string; connect: typeof connect; remove(): void } {
  const { file, text } = sabotagedFile(name);
  const folder = mkdtempSync(join(tmpdir(), "purser-"));
  for (const path of ["dist", "package.json"]) cpSync(join(ROOT, path), join(folder, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, BUNDLE, file), text);
  return {
    main: join(folder, BUNDLE, "main.js"),
    connect: async (options) => (await import(pathToFileURL(join(folder, BUNDLE, "client.js")).href)).connect(options),
    remove: () => rmSync(folder, { recursive: true }),
  };
}
