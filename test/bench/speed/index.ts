import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { MAIN, startPurser } from "../../support/purser-process.js";
import { startDurableRedis } from "../stage.js";
import { installPeers, PEERS, programOf, startPostgres, startRestate } from "./servers.js";

export const [FLEET, LOAD] = ["fleet.mjs", "purser.mjs"].map((name) => fileURLToPath(new URL(name, import.meta.url)));
const IN_WORKER = ["--import", LOAD, MAIN, "worker", FLEET];
const peer = (name) => [join(PEERS, "peers", `${name}.mjs`)];

export const ROLES = ["fanout", "agent", "chain", "relay", "research"];

/** Redis, a supervisor, a watchdog and a worker for each of these roles. */
export async function startFleet(roles, { withReplica = false, PURSER_KEYS = undefined } = {}) {
  const servers = [await startDurableRedis("--repl-diskless-sync-delay", "0")];
  const [{ port }] = servers;
  const env = { ...servers[0].env, PURSER_KEYS };
  if (withReplica) servers.push(await startDurableRedis("--replicaof", "127.0.0.1", port));
  const commands = [
    ...roles.map((role) => ["worker", FLEET, "--role", role]),
    ...["supervisor", "watchdog"].map((name) => [name, "--fleet", "bench"]),
  ];
  const processes = commands.map((args) => startPurser(args, env, programOf("node")));
  await Promise.all(processes.map(({ ready }) => ready));
  async function stop() {
    await Promise.all(processes.map(({ kill }) => kill()));
    for (const server of servers.toReversed()) await server.stop();
  }
  return { env, stop, server: servers.flatMap(({ server }) => server), node: processes.map(({ pid }) => pid) };
}

/** What each runs on, Node's arguments, and its variant. */
const CONTENDERS = {
  "Purser, a process per role": [() => startFleet(ROLES), [LOAD]],
  "Restate, service calls": [startRestate, peer("restate")],
  "Purser, one process": [() => startFleet([]), IN_WORKER],
  "Purser, with a replica": [() => startFleet(ROLES, { withReplica: true }), [LOAD]],
  "DBOS, queue": [startPostgres, peer("dbos")],
  "BullMQ flows": [startDurableRedis, peer("bullmq")],
  "Purser, inline steps": [() => startFleet([]), IN_WORKER, "inline"],
  "Restate, inline steps": [startRestate, peer("restate"), "inline"],
  "LangGraph, Postgres": [startPostgres, peer("langgraph")],
};

function lineOf(name, { p50Ms, hopMs, ...rates }) {
  const rate = (workload, perSecond, serverMs, nodeMs) => {
    const server = serverMs ? `${serverMs.toFixed(2)} ms in the server, ` : "";
    return `${perSecond.toFixed(0)} ${workload} runs/s (CPU for each: ${server}${nodeMs.toFixed(2)} ms in Node)`;
  };
  const parts = [
    rate("fanout", rates.perSecond, rates.serverMs, rates.nodeMs),
    `p50 ${p50Ms.toFixed(1)} ms`,
    `${hopMs.toFixed(2)} ms a hop`,
    rates.researchPerSecond && rate("research", rates.researchPerSecond, rates.researchServerMs, rates.researchNodeMs),
  ];
  return `${name}: ${parts.filter(Boolean).join(", ")}`;
}

async function measure(start, args, VARIANT) {
  const { env, stop, server, node } = await start();
  const BENCH_PIDS = JSON.stringify({ server, node });
  const options = { env: { ...process.env, ...env, VARIANT, BENCH_PIDS, NODE_NO_WARNINGS: "1" } };
  const { stdout } = await promisify(execFile)(programOf("node"), args, options).finally(stop);
  return JSON.parse(stdout.trim().split("\n").at(-1));
}

export async function* speed(only) {
  installPeers();
  for (const [name, contender] of Object.entries(CONTENDERS))
    if (only.test(name)) yield lineOf(name, await measure(...contender));
}
