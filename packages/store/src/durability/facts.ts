import type { Redis } from "ioredis";
import { infoField, readInfo } from "../topology/dial.js";
import type { ServerFacts } from "./verdict.js";

/** With `appendfsync everysec` one write may be synced by chance, but not several in a row. */
const PROBES = 4;
const PROBE = '#!lua flags=allow-oom\nredis.call("SET", KEYS[1], "", "PX", 1000)';

/** `undefined` where CONFIG is refused, as on most hosted services. */
export async function isSetToSync(redis: Redis): Promise<boolean | undefined> {
  const read = async (name: string): Promise<string | undefined> => ((await redis.config("GET", name)) as string[])[1];
  try {
    const [policy, skipsInRewrite] = await Promise.all([read("appendfsync"), read("no-appendfsync-on-rewrite")]);
    return policy === undefined ? undefined : policy === "always" && skipsInRewrite !== "yes";
  } catch {
    return undefined;
  }
}

/** Within MULTI, WAITAOF does not wait, and says whether the connection's last write is on disk already. */
export async function isSeenToSync(redis: Redis, key: string): Promise<boolean | undefined> {
  try {
    for (let probe = 0; probe < PROBES; probe++) {
      await redis.eval(PROBE, 1, key);
      const [[error, synced]] = (await redis.multi().call("WAITAOF", 1, 0, 0).exec()) as [[unknown, number[]]];
      if (error) return undefined;
      if (synced[0] !== 1) return false;
    }
    return true;
  } catch {
    return undefined;
  }
}

/** Names the history that the server is writing. It changes with each restart and failover. */
export async function readLine(redis: Redis): Promise<string> {
  return infoField(await readInfo(redis, "replication"), "master_replid") ?? "";
}

/** `syncs` is asked only if the server has an append-only file. */
export async function readFacts(
  redis: Redis,
  syncs: (runId: string) => Promise<boolean | undefined>,
): Promise<ServerFacts> {
  const info = await readInfo(redis);
  const field = (name: string): string => infoField(info, name) ?? "";
  const hasAof = field("aof_enabled") === "1";
  return {
    runId: field("run_id"),
    hasAof,
    syncs: hasAof && (await syncs(field("run_id"))),
    line: field("master_replid"),
    previousLine: field("master_replid2"),
    offset: Number(field("master_repl_offset")),
    replicaOffsets: [...info.matchAll(/^slave\d+:.*\bstate=online,offset=(\d+)/gm)].map(([, at]) => Number(at)),
  };
}
