import { PurserError } from "@purser/core";
import type { Redis } from "ioredis";
import type { Args } from "../protocol.js";
import { Barrier } from "./barrier.js";
import { isSeenToSync, isSetToSync, readFacts } from "./facts.js";
import { type ReplicaCount, recount, riskOf, type ServerFacts, shortageOf } from "./verdict.js";

/** A process that does upkeep looks more often than this, so its calls do not wait for a look. */
const FRESH_MS = 5_000;
/** One that breaks may only have met a failover. */
const BARRIER_TRIES = 5;
const PROBED_MS = 60_000;

/** A script's place in the fleet's history, and how many replicas must have it. See eras.lua. */
export interface Mark {
  era: string;
  tick: number;
  replicas: number;
}

/** `unsure`: a failover may have lost the write, so it is to be made again. */
export type Confirmation = { kind: "kept" | "unsure" } | { kind: "short"; problem: string };

interface Host {
  redis: Redis;
  prefix: string;
  call(transition: "countReplicas", args: Args<"countReplicas">): Promise<boolean>;
}

interface Look {
  facts: ServerFacts;
  stored: ReplicaCount;
  count: ReplicaCount;
}

/** Sees to it that nobody acts on a write which Redis could still lose. */
export class Durability {
  /** The last mark that was acted on. Each script checks that Redis still has it. */
  witnessed = "";
  /** `examine` has seen the replicas confirm all that was written before this time. */
  keptUntil: number | undefined;
  private readonly barrier: Barrier;
  /** How many have closed. */
  private connections = 0;
  private last: (Look & { at: number }) | undefined;
  private reviewing: Promise<Look> | undefined;
  /** What a server that refuses CONFIG was seen to do. That takes several writes, so it is seldom asked again. */
  private probed: { runId: string; syncs: boolean | undefined; at: number } | undefined;

  constructor(
    private readonly host: Host,
    readonly isOff: boolean,
  ) {
    this.barrier = new Barrier(host.redis, `${host.prefix}eras`);
    // The next connection may lead to another server.
    host.redis.on("close", () => {
      this.connections++;
      this.last = undefined;
      this.probed = undefined;
    });
  }

  async refuseIfRisky(): Promise<void> {
    if (this.isOff) return;
    const { facts, count } = await this.look();
    const risk = riskOf(facts, count.replicas);
    if (risk) throw new PurserError("redis_not_durable", risk);
  }

  /** True if the write is safe already, with nothing to wait for. */
  accepts(mark: Mark): boolean {
    const look = this.fresh;
    const isSafe = this.isOff || (mark.replicas === 0 && look?.count.replicas === 0 && look.facts.syncs === true);
    if (isSafe) this.witnessed = `${mark.era} ${mark.tick}`;
    return isSafe;
  }

  /** Takes a few seconds at most, while Redis is up. */
  async confirm(mark: Mark): Promise<Confirmation> {
    const look = this.isOff ? undefined : (this.fresh ?? (await this.review()));
    if (!look || this.accepts(mark)) return { kind: "kept" };
    const passage = await this.barrier.pass(Math.max(look.count.replicas, mark.replicas));
    if (!passage) return { kind: "short", problem: this.barrierProblem };
    if (passage.era !== mark.era || passage.tick < mark.tick) return { kind: "unsure" };
    const problem = this.problemOf(look, passage);
    if (problem) this.last = undefined;
    else this.witnessed = `${mark.era} ${mark.tick}`;
    return problem ? { kind: "short", problem } : { kind: "kept" };
  }

  /** Why a write that is made now could be lost, if it could. */
  async examine(): Promise<string | undefined> {
    for (let tries = 0; tries < BARRIER_TRIES; tries++) {
      const look = await this.review();
      if (look.count.replicas === 0) return riskOf(look.facts, 0);
      const passage = await this.barrier.pass(look.count.replicas);
      if (!passage) continue;
      const problem = this.problemOf(look, passage);
      if (!problem) this.keptUntil = passage.at;
      return problem;
    }
    return this.barrierProblem;
  }

  /** How many replicas the fleet waits for, and how many Redis lists as online. */
  async readCount(): Promise<{ replicas: number; online: number }> {
    const { facts, count } = await this.look();
    return { replicas: count.replicas, online: facts.replicaOffsets.length };
  }

  /** The count rises again once more replicas than this are keeping up. */
  async setCount(replicas: number): Promise<void> {
    for (let isStored = false; !isStored; ) {
      const { facts, stored } = await this.look();
      const risk = this.isOff ? undefined : riskOf(facts, replicas);
      if (risk) throw new PurserError("redis_not_durable", `The count of replicas stays as it was. ${risk}`);
      isStored = await this.store({
        facts,
        stored,
        count: { replicas, countedOn: facts.line, countFrom: facts.offset + 1 },
      });
    }
    this.last = undefined;
  }

  close(): void {
    this.barrier.close();
  }

  private get barrierProblem(): string {
    return `The connection that waits for Redis's replicas failed (${this.barrier.failure}). Check Redis's maxclients, and that its user may WAIT.`;
  }

  private get fresh(): Look | undefined {
    return this.last && performance.now() - this.last.at < FRESH_MS ? this.last : undefined;
  }

  private problemOf(
    { facts }: Look,
    { replicas, answered }: { replicas: number; answered: number },
  ): string | undefined {
    return answered < replicas ? shortageOf(facts, replicas, answered) : riskOf(facts, replicas);
  }

  /** Looks at the server, and brings the fleet's count up to date. */
  private review(): Promise<Look> {
    this.reviewing ??= (async () => {
      for (;;) {
        const { connections } = this;
        const look = await this.look();
        // Facts from before a reconnection may be another server's.
        if (!(await this.store(look)) || connections !== this.connections) continue;
        this.last = { ...look, at: performance.now() };
        return look;
      }
    })().finally(() => {
      this.reviewing = undefined;
    });
    return this.reviewing;
  }

  private async store({ facts, stored, count }: Look): Promise<boolean> {
    if (stored.replicas === 0 && count.replicas === 0 && count.countFrom <= stored.countFrom) return true;
    const volatile = facts.syncs ? undefined : facts.runId;
    return this.host.call("countReplicas", { was: stored, now: count, volatile });
  }

  private async look(): Promise<Look> {
    const { redis, prefix } = this.host;
    // The count is read first. If it is changed on the strength of newer facts than these, `store` is then refused.
    const [[replicas, countedOn, countFrom], facts] = await Promise.all([
      redis.hmget(`${prefix}eras`, "replicas", "countedOn", "countFrom"),
      readFacts(redis, (runId) => this.syncs(runId)),
    ]);
    const stored = { replicas: Number(replicas), countedOn: countedOn ?? "", countFrom: Number(countFrom) };
    return { facts, stored, count: recount(stored, facts) };
  }

  private async syncs(runId: string): Promise<boolean | undefined> {
    const { redis, prefix } = this.host;
    if (this.probed?.runId === runId && performance.now() - this.probed.at < PROBED_MS) return this.probed.syncs;
    const isSet = await isSetToSync(redis);
    if (isSet !== undefined) return isSet;
    const syncs = await isSeenToSync(redis, `${prefix}probe`);
    this.probed = { runId, syncs, at: performance.now() };
    return syncs;
  }
}
