import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { Store } from "@purser/store/store";
import { Redis } from "ioredis";
import { connect } from "purser";
import { freePort } from "../support/ports.js";
import { startPurser } from "../support/purser-process.js";

/** On TCP, as the peers' servers are. */
export async function startDurableRedis(...settings) {
  const port = String(await freePort());
  const args = ["--bind", "127.0.0.1", "--port", port, "--appendonly", "yes", "--appendfsync", "always", ...settings];
  const { stop } = await startThrowawayRedis({ args });
  const REDIS_URL = `redis://127.0.0.1:${port}`;
  const redis = new Redis(REDIS_URL);
  const pid = Number(/process_id:(\d+)/.exec(await redis.info("server"))[1]);
  if (settings.includes("--replicaof")) await until(async () => /link_status:up/.test(await redis.info("replication")));
  redis.disconnect();
  return { env: { REDIS_URL }, stop, port, server: [pid] };
}

/** Calls `play` with a Redis of its own, and stops all that it started. */
export async function onStage(module, play) {
  const redis = await startDurableRedis();
  const connection = { fleet: "bench", redisUrl: redis.env.REDIS_URL };
  const [client, store] = await Promise.all([connect(connection), Store.open(connection)]);
  const processes = [];
  async function start(args, env) {
    const started = startPurser(args, { ...redis.env, PURSER_FLEET: "bench", ...env });
    processes.push(started);
    await started.ready;
    return started;
  }
  async function run(role, input, budget = { tokens: 1e12 }) {
    const { output, error } = await (await client.start(role, input, { budget })).result({ signal: timeLimit() });
    if (error) throw new Error(error.message);
    return output;
  }
  // Redis's total counts Lua's garbage, which can be more than a small run takes. Forgetting the scripts frees it.
  // MEMORY USAGE would not do: it leaves out what Redis allocates in advance for a stream.
  async function redisBytes() {
    // Redis shrinks a client's buffers once it has been idle for a few seconds.
    await sleep(4_000);
    const [, [, info]] = await store.home.redis.multi().script("FLUSH", "SYNC").info("memory").exec();
    return Number(info.match(/used_memory:(\d+)/)[1]);
  }
  const worker = (env) => start(["worker", fileURLToPath(new URL(module, import.meta.url))], env);
  try {
    return await play({ client, store, start, worker, run, redisBytes });
  } finally {
    await Promise.all([...processes.map(({ kill }) => kill()), client.close(), store.close()]);
    await redis.stop();
  }
}

export const timeLimit = () => AbortSignal.timeout(300_000);

export async function until(isSo) {
  const signal = timeLimit();
  while (!(await isSo())) await sleep(50, null, { signal });
}

/** The most memory that a process has had. Linux only. */
export const peakBytes = ({ pid }) => 1024 * readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1];

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

export async function msOf(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
