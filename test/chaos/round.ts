import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Store } from "@purser/store/store";
import { connect } from "purser";
import { startPurser } from "../support/purser-process.js";
import { receiveCallers } from "./callers.js";
import { clockMs } from "./calls.js";
import { startReplicatedCluster } from "./cluster.js";
import { Crew, SHARD_DOWN } from "./crew.js";
import { awaitReplica, CLUSTER_FAULTS, FAULTS, STORAGE_FAULTS, type Stage, type World } from "./faults.js";
import { receiveGuests } from "./guests.js";
import type { Evidence } from "./judge.js";
import { actAsPerson, type Diary, JOBS, type Started, Users } from "./load.js";
import { type Outside, startOutside } from "./outside.js";
import { seeded } from "./random.js";
import { readEndings, readReadings } from "./readings.js";
import { startReplicatedRedis } from "./replication.js";
import { keepSchedules } from "./schedules.js";
import { FIRST_SHARDS, growTo, LAST_SHARDS, readHeld } from "./shards.js";

const [MAX_LIVE_RUNS, MAX_FAULTS_AT_ONCE] = [200, 3];
/** A round is given up when no run has ended for this long. */
const STALL_MS = 90_000;
const DELIVERY_MS = 180_000;
/** The shoppers want about 0.8 tokens for each run of a round, so the cap is used up after the growth. */
const CAPPED_TOKENS_PER_RUN = 0.6;
const RUNS_PER_CODER = 200;

export interface Plan {
  seed: number;
  runs: number;
  faults: number;
  /** On a Redis Cluster, with shards, and with limits that they share. */
  cluster?: boolean;
  /** Some runs use the sandbox. */
  sandbox?: boolean;
  /** Stands before the fleet's object storage, if it has one. */
  storage?: Stage["storage"];
  /** The faults to deal from. Default: all. */
  only?: string[];
  /** The `purser` command to run the fleet with, and its client. Default: this checkout's. */
  build?: { main: string; connect: typeof connect };
  onProgress?(line: string): void;
}

export interface Round extends Evidence {
  /** The faults that found something to act on. */
  inflicted: string[];
  /** How many workers the poison inputs crashed. */
  poisoned: number;
  /** How many runs were read from object storage. */
  moved: number;
}

/** Deals from one shuffled deck after another, so that even a short round has some of everything. */
function deal<Card>(deck: Card[], count: number, ...name: unknown[]): Card[] {
  const random = seeded(...name);
  return Array.from({ length: Math.ceil(count / deck.length) }, () => random.shuffle(deck))
    .flat()
    .slice(0, count);
}

/** Tasks that go on side by side. The first to fail ends the round. */
class Pool {
  private readonly tasks = new Set<Promise<unknown>>();

  constructor(private readonly controller: AbortController) {}

  add(task: Promise<unknown>): void {
    const tracked = task.catch((error) => this.controller.abort(error)).finally(() => this.tasks.delete(tracked));
    this.tasks.add(tracked);
  }

  async below(count: number): Promise<void> {
    while (this.tasks.size >= count) await Promise.race(this.tasks);
  }
}

/** Starts a share of the runs just before each fault, so that no fault meets an idle fleet. */
async function play(plan: Plan, stage: Stage, users: Users, controller: AbortController) {
  const { signal } = controller;
  const deck = Object.entries(JOBS)
    .filter(([, { needsCaps }]) => plan.cluster || !needsCaps)
    .flatMap(([role, { share }]) => Array<string>(share).fill(role));
  const kinds = { ...(plan.cluster ? CLUSTER_FAULTS : FAULTS), ...(plan.storage && STORAGE_FAULTS) };
  const roles = deal(deck, plan.runs, plan.seed, "runs").map((role, number) =>
    plan.sandbox && number % RUNS_PER_CODER === RUNS_PER_CODER / 4 ? "coder" : role,
  );
  const [live, faults] = [new Pool(controller), new Pool(controller)];
  const { runs } = users;
  const inflicted: string[] = [];
  let growth: Promise<unknown> | undefined;
  const latest = new Map<string, Promise<unknown>>();
  const stall = setTimeout(() => controller.abort(new Error(`No run ended for ${STALL_MS} ms.`)), STALL_MS);

  const start = (role: string, isPoison?: true) => users.perform(role, isPoison).then(() => stall.refresh());
  const world: World = { ...stage, poison: () => start("parser", true) };

  async function startUpTo(count: number): Promise<void> {
    while (runs.length < count && !signal.aborted) {
      live.add(start(roles[runs.length]));
      if (plan.cluster && !growth && runs.length >= plan.runs / 2) {
        growth = growTo(LAST_SHARDS, stage.redis.url, signal);
        live.add(growth.then(() => plan.onProgress?.(`run ${runs.length}: grown to ${LAST_SHARDS} shards`)));
      }
      // Or a short round could begin all of its runs before the growth is over.
      if (runs.length >= 0.75 * plan.runs) await growth?.catch(() => {});
      await live.below(MAX_LIVE_RUNS);
    }
  }

  for (const [index, name] of deal(plan.only ?? Object.keys(kinds), plan.faults, plan.seed, "faults").entries()) {
    const [{ subject = String(index), inflict }, random] = [kinds[name], seeded(plan.seed, "fault", index)];
    await Promise.all([faults.below(MAX_FAULTS_AT_ONCE), latest.get(subject)?.catch(() => {})]);
    const count = Math.ceil(((index + 1) * plan.runs) / plan.faults);
    // Half before and half during: some faults bite only on work that is new.
    await startUpTo((runs.length + count) / 2);
    await sleep(random.between(50, 400));
    if (signal.aborted) break;
    plan.onProgress?.(`fault ${index + 1}, run ${runs.length}: ${name}`);
    const fault = inflict(world, random).then((result) => result !== false && inflicted.push(name));
    latest.set(subject, fault);
    faults.add(fault);
    await sleep(random.between(50, 200));
    await startUpTo(count);
    stall.refresh();
  }
  await startUpTo(plan.runs);
  await Promise.all([faults.below(1), live.below(1)]);
  clearTimeout(stall);
  return { runs, inflicted };
}

/** A delivery that a dead supervisor had taken is made again only once its job has stalled. */
async function awaitDeliveries(
  { deliveries }: Outside,
  runs: Started[],
  others: string[],
  giveUp: AbortSignal,
): Promise<void> {
  const ids = [...others, ...runs.flatMap(({ result, earlier }) => [result?.runId ?? [], earlier?.runId ?? []].flat())];
  for (const deadline = clockMs() + DELIVERY_MS; clockMs() < deadline && !giveUp.aborted; await sleep(200)) {
    const told = new Set(deliveries.map(({ runId }) => runId));
    if (ids.every((id) => told.has(id))) return;
  }
}

async function askDoctor(redisUrl: string): Promise<string[]> {
  const doctor = startPurser(["doctor", "--fleet", "chaos"], { REDIS_URL: redisUrl });
  return (await doctor.exited) === 0 ? [] : doctor.lines;
}

/** Runs the load under the faults, on a Redis of its own, and gathers what the judge needs. */
export async function playRound(plan: Plan): Promise<Round> {
  const startServers = plan.cluster ? startReplicatedCluster : startReplicatedRedis;
  const [redis, outside] = await Promise.all([startServers(), startOutside(seeded(plan.seed, "outside"))]);
  const options = { fleet: "chaos", redisUrl: redis.url };
  const openClient = () => (plan.build?.connect ?? connect)(options);
  const [admin, client, twin] = await Promise.all([
    Store.open({ ...options, patient: true }),
    openClient(),
    plan.cluster ? openClient() : undefined,
  ]);
  const cappedTokens = plan.cluster ? Math.ceil(CAPPED_TOKENS_PER_RUN * plan.runs) : 0;
  const env = { ...outside.env, ...(plan.cluster && { TEST_CAPPED_TOKENS: String(cappedTokens), ...outside.hookEnv }) };
  const crew = new Crew(redis, { ...env, ...(plan.sandbox && { TEST_SANDBOX: "1" }) }, plan.build?.main);
  const [controller, over] = [new AbortController(), new AbortController()];
  setMaxListeners(0, controller.signal, over.signal);
  // This is how a client says that Redis has gone back in time.
  const warnings: string[] = [];
  const onWarning = ({ name, message }: Error) =>
    name === "PurserWarning" && !SHARD_DOWN.test(message) && warnings.push(`The client warned: ${message}`);
  process.on("warning", onWarning);
  try {
    for (const signal = AbortSignal.timeout(STALL_MS); !crew.isWhole; await sleep(50, undefined, { signal })) {
      if (crew.complaints.length > 0) throw new Error(`The fleet did not start: ${crew.complaints[0]}`);
    }
    const stage: Stage = {
      redis,
      admin,
      crew,
      outside,
      storage: plan.storage,
      switches: [],
      freezes: [],
      lags: [],
      failovers: [],
      giveUp: controller.signal,
    };
    if (plan.cluster) await growTo(FIRST_SHARDS, redis.url);
    await awaitReplica(stage);
    const diary: Diary = { permits: [], decisions: [], setbacks: [] };
    const person = actAsPerson(client, outside.calls, diary, over.signal).catch((error) => controller.abort(error));
    const playing = play(
      plan,
      stage,
      new Users(client, diary, controller.signal, { hasNames: plan.cluster, twin }),
      controller,
    );
    const keeping = keepSchedules(client, diary, playing, controller.signal).catch((error) => {
      controller.abort(error);
      return { ticks: [], runIds: [] };
    });
    const hosting = Promise.all([
      receiveGuests(client, diary, playing, controller.signal),
      receiveCallers({ client, crew }, diary, playing, controller.signal),
    ]).catch((error) => {
      controller.abort(error);
      return [];
    });
    const [played, scheduled, visits] = await Promise.all([playing, keeping, hosting]);
    const failure = controller.signal.aborted ? [`The round was cut short: ${controller.signal.reason.stack}`] : [];
    plan.onProgress?.("waiting for the last webhooks");
    if (plan.cluster) await awaitDeliveries(outside, played.runs, scheduled.runIds, controller.signal);
    over.abort();
    await Promise.all([person, crew.stop()]);
    plan.onProgress?.("reading the records");
    const [endings, doctor, held] = await Promise.all([readEndings(client), askDoctor(redis.url), readHeld(admin)]);
    const readings = await readReadings(admin, client, endings);
    if (plan.cluster) readings.deliveries = outside.deliveries;
    const moved = await admin.every(({ redis, prefix }) => redis.hlen(`${prefix}stubs`));
    const [spells, complaints] = [
      [...crew.silences, ...stage.switches, ...stage.failovers],
      [
        ...crew.complaints,
        ...warnings,
        ...failure,
        ...outside.refusals.map(({ message }) => `A request was refused: ${message}`),
      ],
    ];
    const [{ calls }, { lags, freezes }, { poisoned }] = [outside, stage, crew];
    return {
      ...played,
      ...diary,
      calls,
      spells,
      lags,
      freezes,
      cappedTokens,
      held,
      endings,
      readings,
      scheduled,
      visits: visits.flat(),
      moved: moved.reduce((sum, count) => sum + count),
      doctor,
      complaints,
      poisoned,
    };
  } finally {
    process.off("warning", onWarning);
    over.abort();
    await crew.stop();
    await Promise.all([client.close(), twin?.close(), admin.close(), outside.close()]);
    await redis.stop();
  }
}
