// `npm run chaos`. The method is in docs/reference/proofs.md.
import { randomBytes, randomInt } from "node:crypto";
import { shardIndexOf } from "@purser/store/shards/layout";
import { Command, InvalidArgumentError, Option } from "commander";
import { startSeaweed, WEED } from "../storage/seaweed.js";
import { startProxy } from "../support/proxy.js";
import { RATE_LIMIT, TENANT_RUNS } from "./calls.js";
import { CLUSTER_FAULTS, FAULTS, STORAGE_FAULTS } from "./faults.js";
import { excusable, judge } from "./judge.js";
import { peaksOf } from "./judge-shared.js";
import { playRound } from "./round.js";
import { SABOTAGES, sabotagedCopy } from "./sabotage.js";

const SHOWN_PER_RULE = 10;

const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

const command = new Command("npm run chaos --")
  .option("--seed <number>", "decides the runs and the faults", wholeNumber(0, 1e9), randomInt(1e6))
  .option("--runs <count>", "runs to start", wholeNumber(1, 100_000), 1_000)
  .option("--faults <count>", "faults to inflict", wholeNumber(0, 5_000), 54)
  .option("--cluster", "play on a Redis Cluster, with a fleet that grows from two shards to four")
  .option("--sealed", "give the fleet a key")
  .option("--sandbox", "have some runs make commands in the sandbox")
  .option("--storage", "move ended runs and large artifacts to a SeaweedFS of its own")
  .addOption(
    new Option("--only <fault...>", "inflict no other kind of fault").choices(
      Object.keys({ ...CLUSTER_FAULTS, ...STORAGE_FAULTS }),
    ),
  )
  .addOption(new Option("--break <guard>", "break it, and expect the judge to notice").choices(Object.keys(SABOTAGES)))
  .parse();
const options = command.opts();
const cluster = options.cluster ?? SABOTAGES[options.break]?.needsCluster;
const possible = { ...(cluster ? CLUSTER_FAULTS : FAULTS), ...(options.storage && STORAGE_FAULTS) };
const unfit = options.only?.find((name) => !possible[name]);
if (unfit) command.error(`error: "${unfit}" needs ${STORAGE_FAULTS[unfit] ? "--storage" : "--cluster"}. Add it.`);
if (options.storage && !WEED)
  command.error("error: --storage needs SeaweedFS. First run: source scripts/setup/tools.sh");

/** The round's processes and clients take their settings from this process's environment. */
async function startStorage() {
  const seaweed = await startSeaweed();
  process.on("exit", () => void seaweed.stop());
  const proxy = await startProxy(seaweed.url, (client, server) => server.pipe(client));
  const AWS_ENDPOINT_URL = proxy.url.replace("redis:", "http:");
  Object.assign(process.env, seaweed.env, { AWS_ENDPOINT_URL, PURSER_STORAGE: "s3://purser" });
  return Object.assign(proxy, { stop: seaweed.stop });
}

function tally(names: string[]): string {
  const count = (name: string) => names.filter((other) => other === name).length;
  return [...new Set(names)]
    .sort()
    .map((name) => `\n  ${String(count(name)).padStart(6)}  ${name}`)
    .join("");
}

// So that the handlers of "exit" run.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
const copy = options.break && sabotagedCopy(options.break);
process.on("exit", () => copy?.remove());

const { seed, runs, faults } = options;
const seconds = () => `${(performance.now() / 1_000).toFixed(1)} s`;
const switches = ["cluster", "sealed", "sandbox", "storage"].flatMap((name) =>
  ({ ...options, cluster })[name] ? `--${name}` : [],
);
console.log([`--seed ${seed} --runs ${runs} --faults ${faults}`, ...switches].join(" "));
if (options.sealed) process.env.PURSER_KEYS = randomBytes(32).toString("base64");
const storage = options.storage && (await startStorage());
const onProgress = (line: string) => console.error(`${seconds()}  ${line}`);
const round = await playRound({
  seed,
  runs,
  faults,
  cluster,
  sandbox: options.sandbox,
  storage,
  only: options.only ?? SABOTAGES[options.break]?.only,
  build: copy,
  onProgress,
});
storage?.close();
await storage?.stop();
const violations = judge(round);

const places = new Set(round.calls.map(({ chain, step }) => `${chain} ${step}`));
console.log(`${round.inflicted.length} of ${faults} faults found something to act on:${tally(round.inflicted)}`);
const endings = round.runs.map(({ result }) => result?.error?.code ?? result?.stopReason ?? "no ending");
console.log(`${round.runs.length} runs:${tally(endings)}`);
const again = round.calls.length - places.size;
console.log(
  `${round.calls.length} requests, ${again} of them further tries:${tally(round.calls.map(({ name }) => name))}`,
);
console.log(`${excusable(round).length} of those were so near a fault that a repeat would have been excused.`);
console.log(`Payments whose answer went astray:${tally(round.calls.flatMap(({ mishap }) => mishap ?? []))}`);
console.log(`Clients were refused with:${tally(round.setbacks.map(({ code }) => code))}`);
console.log(`${round.runs.filter(({ isPoison }) => isPoison).length} poison inputs crashed ${round.poisoned} workers.`);
console.log(
  `A person made ${round.decisions.length} decisions, and allowed:${tally(round.permits.map(({ kind }) => kind))}`,
);
console.log(`Schedules' ticks:${tally(round.scheduled.ticks.map(({ outcome }) => outcome))}`);
console.log(`${round.runs.filter(({ result }) => result?.reused).length} answers were reused.`);
const askers = round.visits.flatMap(({ tenant, replies }) => replies.map(() => tenant.replace(/guest.*/, "chat")));
console.log(`${round.visits.length} tenants were erased, after these requests of theirs:${tally(askers)}`);
if (storage) console.log(`${round.moved} runs were read from storage.`);
if (cluster) {
  const peaks = peaksOf(round);
  console.log(`Runs on each shard:${tally(round.runs.map(({ id = "" }) => `shard ${shardIndexOf(id)}`))}`);
  console.log(`${round.runs.flatMap(({ echoes = [] }) => echoes).length} starts repeated a key.`);
  console.log(`The provider billed ${peaks.tokens} tokens under a cap worth ${round.cappedTokens}.`);
  for (const [tenant, { count }] of peaks.runs) console.log(`Most runs of ${tenant}: ${count} of ${TENANT_RUNS}`);
  for (const [name, limit] of Object.entries(RATE_LIMIT)) console.log(`Most ${name}: ${peaks[name].count} of ${limit}`);
}
console.log(`${violations.length} violations in ${seconds()}${tally(violations.map(({ rule }) => rule))}`);
for (const rule of new Set(violations.map(({ rule }) => rule))) {
  const shown = violations.filter((violation) => violation.rule === rule).slice(0, SHOWN_PER_RULE);
  for (const { detail } of shown) console.log(`${rule}: ${detail}`);
}

const isCaught = copy && violations.some(({ rule }) => rule === SABOTAGES[options.break].caughtBy);
if (copy) console.log(`The broken ${options.break} was ${isCaught ? "caught" : "NOT caught"}.`);
process.exitCode = (copy ? isCaught : violations.length === 0) ? 0 : 1;
