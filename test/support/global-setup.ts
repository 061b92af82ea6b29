import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import type { RunningRedis } from "@purser/redis-server/process";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { startCluster, startSentinels } from "../redis/servers.js";

/** Puts the program first on the PATH, so that the servers which tests start for themselves are of that kind too. */
function startProgram(variable: string): Promise<RunningRedis> {
  const program = process.env[variable];
  if (!program) throw new Error(`Set ${variable} to the path of the server's program.`);
  const folder = mkdtempSync(join(tmpdir(), "purser-"));
  process.once("exit", () => rmSync(folder, { recursive: true }));
  symlinkSync(resolve(program), join(folder, "redis-server"));
  process.env.PATH = folder + delimiter + process.env.PATH;
  return startThrowawayRedis();
}

const KINDS: Record<string, () => Promise<RunningRedis>> = {
  cluster: startCluster,
  // testcontainers is slow to load, and no other kind needs it.
  container: async () => (await import("../redis/container.js")).startContainerRedis(),
  sentinel: startSentinels,
  shards() {
    process.env.PURSER_TEST_SHARDS ??= "4";
    return startCluster();
  },
  valkey: () => startProgram("PURSER_TEST_VALKEY"),
  redis8: () => startProgram("PURSER_TEST_REDIS8"),
};

/** Gives the whole test run one Redis, at PURSER_TEST_REDIS_URL. PURSER_TEST_REDIS chooses its kind. */
export default async function setup(): Promise<() => Promise<void>> {
  // Tests, and the commands that they start, inherit this environment: none may reach the user's own Redis or storage.
  for (const name of Object.keys(process.env))
    if (/^(REDIS_URL$|PURSER_(STORAGE|KEYS)$|AWS_)/.test(name)) delete process.env[name];
  // Node 22 and later then compile each module once, and not in each of the processes that the tests start.
  if (process.env.PURSER_TEST_KEYS) process.env.PURSER_KEYS = process.env.PURSER_TEST_KEYS;
  process.env.NODE_COMPILE_CACHE ??= resolve("node_modules/.cache/node");
  const kind = process.env.PURSER_TEST_REDIS;
  const start = kind ? KINDS[kind] : startThrowawayRedis;
  if (!start) throw new Error(`Set PURSER_TEST_REDIS to one of: ${Object.keys(KINDS).join(", ")}.`);
  const redis = await start();
  process.env.PURSER_TEST_REDIS_URL = redis.url;
  return redis.stop;
}
