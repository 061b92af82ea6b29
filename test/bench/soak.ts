// npm run soak -- [minutes]. Shows whether any process's memory grows under a steady load.
// The load is the chaos round's, with no faults, on a sealed fleet whose ended runs move to a folder and are then deleted.
import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Redis } from "ioredis";
import { connect } from "purser";
import { receiveCallers, SERVING, TOKENS } from "../chaos/callers.js";
import { badVisits } from "../chaos/guests.js";
import { actAsPerson, JOBS, Users } from "../chaos/load.js";
import { startOutside } from "../chaos/outside.js";
import { seeded } from "../chaos/random.js";
import { keepSchedules } from "../chaos/schedules.js";
import { freePort } from "../support/ports.js";
import { startPurser } from "../support/purser-process.js";
import { printHead, printRow, quantile } from "./figures.js";
import { startDurableRedis, timeLimit, until } from "./stage.js";

const RUNS_PER_SECOND = 5;
const RETENTION_MS = 180_000;
const [PERIODS, SAMPLES_PER_PERIOD] = [6, 10];
const FLEET = fileURLToPath(new URL("../chaos/fleet.ts", import.meta.url));
const PROBE = new URL("soak-probe.mjs", import.meta.url);

const minutes = Number(process.argv[2] ?? 60);
if (!(minutes >= 1 && minutes <= 1_440)) {
  console.error("Give a number of minutes from 1 to 1440, or none for an hour.");
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), "purser-soak-"));
process.env.PURSER_KEYS = randomBytes(32).toString("base64");
process.env.PURSER_STORAGE = folder;
const [server, outside, apiPort] = await Promise.all([startDurableRedis(), startOutside(seeded("soak")), freePort()]);
const token = randomBytes(16).toString("hex");
const env = {
  PURSER_API_TOKENS: JSON.stringify([...TOKENS, { token, scopes: ["read"] }]),
  ...{ ...server.env, ...outside.env, ...outside.hookEnv },
  ...{ PURSER_FLEET: "chaos", TEST_RETENTION_MS: String(RETENTION_MS) },
  ...{ TEST_CAPPED_TOKENS: "1000000000", NODE_OPTIONS: `--expose-gc --import ${PROBE}` },
};
const COMMANDS = {
  "Worker 1": ["worker", FLEET],
  "Worker 2": ["worker", FLEET],
  Supervisor: ["supervisor"],
  Watchdog: ["watchdog"],
  API: ["api", "--port", String(apiPort), ...SERVING],
};
const members = [];
process.on("exit", () => {
  for (const { kill } of members) kill();
  void server.stop();
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
for (const [name, args] of Object.entries(COMMANDS)) {
  const port = await freePort();
  members.push({ name, port, samples: [], ...startPurser(args, { ...env, PURSER_METRICS_PORT: String(port) }) });
  await members.at(-1).ready;
}

async function get(port, path) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`, {
    headers: { connection: "close", authorization: `Bearer ${token}` },
    signal: timeLimit(),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${path} gave ${response.status}: ${text}`);
}

const redis = new Redis(server.env.REDIS_URL);
const redisSamples = [];
async function sample() {
  redisSamples.push(Number(/used_memory:(\d+)/.exec(await redis.info("memory"))[1]));
  for (const { pid, port, logs, samples } of members) {
    await get(port, "/metrics");
    const probed = () => logs.filter(({ msg }) => msg === "memory");
    process.kill(pid, "SIGUSR2");
    await until(() => probed().length > samples.length);
    samples.push(probed().at(-1));
  }
  const live = users.runs.filter(({ result }) => !result).length;
  const sizes = [redisSamples.at(-1), ...members.map(({ samples }) => samples.at(-1).live)];
  console.error(
    `${users.runs.length} runs, ${live} live. MB: ${sizes.map((bytes) => (bytes / 1e6).toFixed(1)).join(" ")}`,
  );
}

const client = await connect({ fleet: "chaos", redisUrl: server.env.REDIS_URL });
const [diary, over] = [{ permits: [], decisions: [], setbacks: [] }, new AbortController()];
setMaxListeners(0, over.signal);
setTimeout(() => over.abort(new Error("Some runs did not end.")), (minutes + 10) * 60_000);
const users = new Users(client, diary, over.signal, { hasNames: true });
const deck = Object.entries(JOBS).flatMap(([role, { share }]) => Array(share).fill(role));
const random = seeded("soak", "runs");

/** As a page that shows the run would. */
async function perform() {
  const { id } = await users.perform(random.pick(deck));
  for (const path of ["", "/events", "/calls"]) await get(apiPort, `/v1/runs/${id}${path}`);
}

async function every(ms, count, act) {
  const [began, acts] = [performance.now(), []];
  for (let number = 1; number <= count; number++) {
    await sleep(began + number * ms - performance.now());
    acts.push(act());
  }
  await Promise.all(acts);
}

const person = actAsPerson(client, outside.calls, diary, over.signal);
const samples = PERIODS * SAMPLES_PER_PERIOD;
const loading = Promise.all([
  every(1_000 / RUNS_PER_SECOND, minutes * 60 * RUNS_PER_SECOND, perform),
  every((minutes * 60_000) / samples, samples, sample),
]);
const crew = { apiUrl: `http://127.0.0.1:${apiPort}`, complaints: [] };
const [visits] = await Promise.all([
  receiveCallers({ client, crew }, diary, loading, over.signal),
  keepSchedules(client, diary, loading, over.signal),
]);
over.abort();
await person;

const periods = Array.from({ length: PERIODS }, (_, at) => at);
const mediansOf = (values) =>
  periods
    .map((at) => values.slice(at * SAMPLES_PER_PERIOD, (at + 1) * SAMPLES_PER_PERIOD))
    .map((own) => quantile(own, 0.5));
const mb = (values) => mediansOf(values).map((bytes) => (bytes / 1e6).toFixed(1));
printHead("Median MB in each period", "", ...periods.map((at) => `To minute ${((at + 1) * minutes) / PERIODS}`));
for (const figure of ["live", "rss"]) {
  for (const { name, samples } of members) printRow(`${name}, ${figure}`, ...mb(samples.map((one) => one[figure])));
}
printRow("Redis, used_memory", ...mb(redisSamples));
const undone = users.runs.filter(({ result }) => result?.stopReason !== "done");
const logged = members.flatMap(({ logs }) => logs.filter(({ level }) => level >= 50));
const errors = [...logged, ...crew.complaints, ...badVisits(visits)];
const served = visits.flatMap(({ replies }) => replies).length;
console.log(
  `\n${users.runs.length} runs, of which ${undone.length} did not end done. ${served} more came through the API. There were ${errors.length} errors.`,
);
for (const problem of [...undone.slice(0, 5), ...errors.slice(0, 5)]) console.log(JSON.stringify(problem));
process.exit(undone.length + errors.length > 0 ? 1 : 0);
