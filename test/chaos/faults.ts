import { setTimeout as sleep } from "node:timers/promises";
import type { Shard } from "@purser/store/shard";
import type { Store } from "@purser/store/store";
import type { Queue } from "bullmq";
import type { Reply } from "../simulators/index.js";
import type { RedisProxy } from "../support/proxy.js";
import { clockMs, LEASE_MS } from "./calls.js";
import type { Crew, Kind, Member, Spell } from "./crew.js";
import type { Outside } from "./outside.js";
import type { Random } from "./random.js";
import type { Pair, Servers } from "./replication.js";
import { shardsOf } from "./shards.js";

export interface Stage {
  redis: Servers;
  /** Straight to Redis, and patient. */
  admin: Store;
  crew: Crew;
  outside: Outside;
  storage?: Pick<RedisProxy, "cut" | "isRefusing">;
  /** When a kill switch was on. */
  switches: Spell[];
  freezes: Spell[];
  /** When the replica was behind or away. */
  lags: Spell[];
  /** When the primary took writes that a failover then lost. */
  failovers: Spell[];
  giveUp: AbortSignal;
}

export interface World extends Stage {
  /** Starts a run with a poison input, and resolves when it has ended. */
  poison(): Promise<unknown>;
}

interface Fault {
  /** Two faults with the same subject never overlap. */
  subject?: string;
  /** Resolves when it is over; with false if it found nothing to act on. */
  inflict(world: World, random: Random): Promise<unknown>;
}

const COUNTED_MS = 60_000;
const MB = 1024 * 1024;

/** False if it does not come to hold in time. */
async function within(ms: number, holds: () => unknown): Promise<boolean> {
  for (const deadline = clockMs() + ms; clockMs() < deadline; await sleep(10)) if (await holds()) return true;
  return false;
}

function onProcess(
  kind: Kind | undefined,
  act: (member: Member, random: Random, world: World) => Promise<unknown>,
): Fault {
  return {
    async inflict(world, random) {
      const { crew, giveUp } = world;
      const free = () =>
        [...crew.members].filter((one) => one.kind === (kind ?? one.kind) && one.isReady && !one.isTaken);
      while (free().length === 0) await sleep(20, undefined, { signal: giveUp });
      const member = random.pick(free());
      member.isTaken = true;
      const result = await act(member, random, world);
      member.isTaken = false;
      return result;
    },
  };
}

const kill = (kind: Kind) => onProcess(kind, (member) => member.kill());

/** Mostly for longer than the lease. */
const freeze = (kind: Kind) =>
  onProcess(kind, async (member, random, { freezes }) => {
    const from = clockMs();
    void member.kill("SIGSTOP");
    await sleep(random.between(0.8, 1.6) * LEASE_MS);
    void member.kill("SIGCONT");
    freezes.push({ pid: member.pid, from, to: clockMs() });
  });

const loseReplies = (kind?: Kind) =>
  onProcess(kind, async (member, random) => {
    let lost = 0;
    // Some in a row, so that a resend's reply is lost too.
    for (let burst = 0; burst < 5; burst++) {
      const count = random.pick([1, 1, 2]);
      member.repliesToLose = count;
      await within(400, () => member.repliesToLose === 0);
      lost += count - member.repliesToLose;
      member.repliesToLose = 0;
      await sleep(random.between(60, 200));
    }
    return lost > 0;
  });

const provider = (trouble: (random: Random) => Partial<Reply>): Fault => ({
  subject: "provider",
  async inflict({ outside }, random) {
    const before = outside.troubled;
    outside.trouble = trouble(random);
    await sleep(random.between(300, 800));
    const wasMet = await within(3_000, () => outside.troubled > before);
    outside.trouble = undefined;
    return wasMet;
  },
});

/** Acts on every role's queue on every shard, again and again for a second. `act` gives how many jobs it touched. */
const onQueues = (act: (queue: Queue) => Promise<number>): Fault => ({
  subject: "redis",
  async inflict({ admin }) {
    const { roles } = JSON.parse(await admin.home.redis.hget(`${admin.home.prefix}meta`, "registry"));
    const shards = await shardsOf(admin);
    const actOnAll = () => shards.flatMap(({ queues }) => Object.keys(roles).map((role) => queues.of(role).then(act)));
    let touched = 0;
    for (let pass = 0; pass < 10; pass++, await sleep(50)) {
      for (const count of await Promise.all(actOnAll())) touched += count;
    }
    return touched > 0;
  },
});

/** Until the fleet has counted a new replica, and that has caught up, it makes no promise about a failover. */
export async function awaitReplica({ redis, admin }: Stage): Promise<void> {
  await redis.caughtUp();
  const countOf = (shard: Shard) => shard.redis.hget(`${shard.prefix}eras`, "replicas");
  const isCounted = async () =>
    (await Promise.all((await shardsOf(admin)).map(countOf))).every((count) => count === "1");
  if (!(await within(COUNTED_MS, isCounted))) throw new Error("The fleet did not count its replica.");
  await redis.caughtUp();
}

type Aim = (world: World, random: Random) => Promise<Shard>;

const anyShard: Aim = async ({ admin }, random) => (admin.count > 1 ? random.pick(await shardsOf(admin)) : admin.home);

const awayFromHome: Aim = async ({ admin, redis }, random) => {
  const shards = await shardsOf(admin);
  const places = await Promise.all(shards.map(({ prefix }) => redis.placeOf(prefix)));
  return random.pick(shards.filter((_, index) => places[index] !== places[0]));
};

/** Is over only once there is a replica that has caught up. */
const onReplication = (act: (pair: Pair, random: Random, world: World) => Promise<unknown>, aim = anyShard): Fault => ({
  subject: "redis",
  async inflict(world, random) {
    const lag = { from: clockMs(), to: Number.POSITIVE_INFINITY };
    world.lags.push(lag);
    const result = await act(await world.redis.pairOf((await aim(world, random)).prefix), random, world);
    await awaitReplica(world);
    lag.to = clockMs();
    return result;
  },
});

const failOver = (leastLagMs: number, mostLagMs: number, aim?: Aim) =>
  onReplication(async (pair, random, { failovers }) => {
    const from = clockMs();
    pair.lag();
    await sleep(random.between(leastLagMs, mostLagMs));
    const hasLost = await pair.failOver(() => sleep(random.between(0, 500)));
    failovers.push({ from, to: clockMs() });
    await sleep(random.between(0, 1_000));
    await pair.attach();
    return hasLost;
  }, aim);

export const FAULTS: Record<string, Fault> = {
  "kill a worker": kill("worker"),
  "kill the supervisor": kill("supervisor"),
  "kill the watchdog": kill("watchdog"),
  "kill the API": kill("api"),
  "freeze a worker": { ...freeze("worker"), subject: "frozen worker" },
  "freeze the supervisor": freeze("supervisor"),
  "freeze the watchdog": freeze("watchdog"),
  "freeze the API": freeze("api"),
  "lose a worker's replies": loseReplies("worker"),
  "lose any process's replies": loseReplies(),

  "cut a process's connections": onProcess(undefined, async ({ proxy }, random) => {
    proxy.isRefusing = true;
    proxy.cut();
    await sleep(random.between(0, 1.25 * LEASE_MS));
    proxy.isRefusing = false;
  }),

  "start a poison input": { subject: "poison", inflict: ({ poison }) => poison() },

  "restart Redis": onReplication((pair, random) => pair.restart(() => sleep(random.between(0, 1.25 * LEASE_MS)))),

  "let the replica lag": onReplication(async (pair, random) => {
    const catchUp = pair.lag();
    await sleep(random.between(500, 3_500));
    catchUp();
  }),

  // The first comes while calls still wait for the replica. By the second they are paused, and clients are refused.
  "fail over after a short lag": failOver(400, 1_800),
  "fail over after a long lag": failOver(9_000, 10_000),

  "fill Redis": {
    subject: "redis",
    async inflict(world, random) {
      const { redis, prefix } = await anyShard(world, random);
      // With the shard's hash tag, and so on its node.
      const ballast = `ballast:${prefix}`;
      const used = Number(/used_memory:(\d+)/.exec(await redis.info("memory"))[1]);
      await redis.setrange(ballast, 32 * MB, "x");
      await redis.config("SET", "maxmemory", used + 8 * MB);
      await sleep(random.between(0.2, 1.25) * LEASE_MS);
      const isFull = await redis.set(ballast, "").then(
        () => false,
        ({ message }) => message.startsWith("OOM"),
      );
      await redis.del(ballast);
      await redis.config("SET", "maxmemory", 0);
      return isFull;
    },
  },

  "flush Redis's scripts": {
    subject: "redis",
    inflict: async (world, random) => (await anyShard(world, random)).redis.script("FLUSH"),
  },

  "duplicate jobs": onQueues(async (queue) => (await queue.addBulk([{ name: "turns" }, { name: "turns" }])).length),

  // Workers take a job as soon as it is added, so they are kept from it first.
  "delete jobs": {
    subject: "redis",
    async inflict(world, random) {
      const deleteJobs = onQueues(async (queue) => {
        await queue.pause();
        return (await queue.clean(0, 0, "wait")).length;
      });
      const didDelete = await deleteJobs.inflict(world, random);
      await onQueues((queue) => queue.resume().then(() => 1)).inflict(world, random);
      return didDelete;
    },
  },

  "flip the kill switch": {
    subject: "redis",
    async inflict({ admin, switches }, random) {
      const { redis, prefix } = admin.home;
      const key = prefix + random.pick(["kill", "kill", "kill:tool:wire", "kill:model:small", "kill:role:checkout"]);
      const from = clockMs();
      await redis.set(key, 1);
      await sleep(random.between(300, 1_000));
      await redis.del(key);
      switches.push({ from, to: clockMs() });
    },
  },

  "answer 429": provider((random) => ({ status: 429, headers: random.pick([{ "retry-after-ms": "300" }, {}]) })),
  "answer 500": provider(() => ({ status: 500 })),
  "send half a stream": provider((random) => ({ cut: random.pick(["socket", "response"]) })),
};

export const STORAGE_FAULTS: Record<string, Fault> = {
  "cut off the storage": {
    subject: "storage",
    async inflict({ storage }, random) {
      storage.isRefusing = true;
      storage.cut();
      await sleep(random.between(500, 6_000));
      storage.isRefusing = false;
    },
  },
};

export const CLUSTER_FAULTS: Record<string, Fault> = {
  ...FAULTS,
  "fail over shard 0's node": failOver(200, 1_000, async ({ admin }) => admin.home),
  "fail over a node without shard 0": failOver(200, 1_000, awayFromHome),
};
