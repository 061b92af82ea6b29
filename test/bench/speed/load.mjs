// The load that every runtime is given. It is copied beside the peers' packages, so it imports no package.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { MODEL_ROUNDS, remarkOf } from "./research.mjs";

export const AGENTS = [0, 1, 2, 3];
export const HOPS = 20;
export const IN_FLIGHT = 64;
const ROUNDS = 3;

/** What the instant model says. It differs at each hop, or the watchdog would rightly end the chain as a loop. */
export const replyTo = (prompt) => `x${prompt.slice(0, 80)} `.padEnd(200, "and so on ");

export const median = (samples) => samples.toSorted((one, other) => one - other)[samples.length >> 1];

/** The CPU time that these processes have had, by the kernel's count of hundredths of a second. */
function cpuMsOf(pids) {
  const fieldsOf = (pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return pids.map(fieldsOf).reduce((sum, fields) => sum + 10 * (Number(fields[11]) + Number(fields[12])), 0);
}

const { server = [], node = [] } = JSON.parse(process.env.BENCH_PIDS ?? "{}");
const cpuMs = () => [cpuMsOf(server), cpuMsOf([process.pid, ...node])];

/** Keeps `lanes` runs going until `runs` have begun or `ms` have passed. */
async function load(run, { lanes, runs, ms }) {
  const [began, times, before] = [performance.now(), [], cpuMs()];
  let left = runs;
  async function lane() {
    while (left-- > 0 && performance.now() - began < ms) {
      const at = performance.now();
      await run(randomUUID());
      times.push(performance.now() - at);
    }
  }
  await Promise.all(Array.from({ length: lanes }, lane));
  const [serverMs, nodeMs] = cpuMs().map((ms, at) => (ms - before[at]) / times.length);
  return { p50: median(times), perSecond: (1000 * times.length) / (performance.now() - began), serverMs, nodeMs };
}

/** The workloads, each of which throws if its answer is wrong. */
function checked(workloads) {
  return {
    async fanout(id) {
      const wanted = AGENTS.map((agent) => replyTo(`${id}-${agent}`));
      assert.deepEqual((await workloads.fanout(id)).toSorted(), wanted);
    },
    async chain(id) {
      const text = Array.from({ length: HOPS }).reduce(replyTo, id);
      assert.deepEqual(await workloads.chain(id), { hops: HOPS, text });
    },
    research: async (id) => assert.equal(await workloads.research(id), remarkOf(id, MODEL_ROUNDS)),
  };
}

/** For a parent that has two loads take turns: makes as many runs as each message asks for, and replies with the figures. */
export function serve(workloads) {
  process.on("disconnect", () => process.exit(0));
  process.on("message", async ({ workload, runs }) =>
    process.send(await load(checked(workloads)[workload], { lanes: IN_FLIGHT, runs, ms: 60_000 })),
  );
  process.send("ready");
}

/**
 * `fanout(id)` gives each agent's reply, `chain(id)` gives `{ hops, text }`, and `research(topic)`, if there is one, the
 * model's last remark. Prints the figures as JSON, and exits.
 */
export async function measure(workloads) {
  setTimeout(() => process.exit(1), 180_000).unref();
  const { fanout, chain, research } = checked(workloads);
  const hasResearch = workloads.research && process.env.VARIANT !== "inline";
  await load(fanout, { lanes: IN_FLIGHT, runs: 2_000, ms: 5_000 });
  if (hasResearch) await load(research, { lanes: IN_FLIGHT, runs: 200, ms: 3_000 });
  await load(chain, { lanes: 1, runs: 20, ms: 1_000 });

  const rounds = [];
  while (rounds.length < ROUNDS) {
    const p50Ms = (await load(fanout, { lanes: 1, runs: 300, ms: 3_000 })).p50;
    const hopMs = (await load(chain, { lanes: 1, runs: 30, ms: 1_500 })).p50 / HOPS;
    const { perSecond, serverMs, nodeMs } = await load(fanout, { lanes: IN_FLIGHT, runs: 2_000, ms: 10_000 });
    const long = hasResearch ? await load(research, { lanes: IN_FLIGHT, runs: 500, ms: 5_000 }) : {};
    rounds.push({
      ...{ p50Ms, hopMs, perSecond, serverMs, nodeMs },
      ...{ researchPerSecond: long.perSecond, researchServerMs: long.serverMs, researchNodeMs: long.nodeMs },
    });
  }
  const figures = Object.keys(rounds[0]).map((name) => [name, median(rounds.map((round) => round[name]))]);
  process.stdout.write(`${JSON.stringify(Object.fromEntries(figures))}\n`, () => process.exit(0));
}
