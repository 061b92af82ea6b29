import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@purser/core";
import type { Redis } from "ioredis";
import { program } from "../generated/lua.js";
import { type Answers, Batches, type Request } from "./connection/batches.js";
import { Channels } from "./connection/channels.js";
import { type ConnectionOptions, connectRedis } from "./connection/connection.js";
import { closed, explain, FORMAT, newerFormat, PASSING_TROUBLE, unconfirmed } from "./connection/errors.js";
import { checkPermissions } from "./connection/permissions.js";
import { parseRedisUrl } from "./connection/redis-url.js";
import { checkServer } from "./connection/servers.js";
import { type Confirmation, Durability, type Mark } from "./durability/durability.js";
import { Queues } from "./fleet/queues.js";
import type { Args, Reply, TransitionName } from "./protocol.js";
import { describeFault, type Fault } from "./run/faults.js";
import { CODECS } from "./sealing/codec.js";
import type { Keyring } from "./sealing/keyring.js";
import type { Codec } from "./sealing/types.js";
import { throughStorage } from "./storage/detour.js";
import type { Storage } from "./storage/storage.js";

const RETRY_MS = 250;
/** How long a client's write may go unconfirmed by replicas before the client is told so. */
const CONFIRM_MS = 5_000;
/** A connection that is lost for less than this may only have met a failover. */
const DOWN_MS = 2_000;
const REWOUND =
  "Redis has gone back in time: it lost writes that it had acknowledged. Runs that were live then will ask a person before each unsafe call. Starts, cancels, decisions and kill switches from just before may have to be given again.";

/** These take on new work, so a full Redis refuses them. All others must still run, and so must `register`, which shortens retention. */
const NEEDS_MEMORY = new Set<TransitionName>(["start", "advance", "putArtifact", "writeMemory", "attachVectors"]);
const needsMemory = ({ transition }: Request): boolean => NEEDS_MEMORY.has(transition);

type ScriptName = "purser" | "purserWhenFull";
type Script = (prefix: string, claim: string, witnessed: string, ...transitions: string[]) => Promise<string>;

interface ScriptReply extends Answers {
  jobs?: string[];
  sweepInMs?: number;
  exchangeInMs?: number;
  shards?: number;
  rewound?: true;
  faults?: Fault[];
}

export interface ShardOptions extends ConnectionOptions {
  redisUrl: string;
  index: number;
  prefix: string;
  keys: Keyring;
  storage: Storage;
  /** Told of trouble that no caller is waiting to hear of. */
  report(message: string): void;
  /** Told how many shards a script has found that the fleet has, if that is more than one. */
  onCount(shards: number): void;
}

/** A connection to one of a fleet's shards: all the keys that one script can see. */
export class Shard {
  readonly index: number;
  readonly prefix: string;
  readonly keys: Keyring;
  readonly queues: Queues;
  readonly channels: Channels;
  readonly durability: Durability;
  readonly storage: Storage;
  readonly batches = new Batches((requests, claim) => this.send(requests, claim));
  /** Told when a script has left work that a sweep, or an exchange of slices, will find after that long. */
  onSweepDue: (inMs: number) => void = () => {};
  onExchangeDue: (inMs: number) => void = () => {};
  private isClosed = false;
  private presence = new AbortController();

  private constructor(
    readonly redis: Redis,
    private readonly options: ShardOptions,
  ) {
    this.index = options.index;
    this.prefix = options.prefix;
    this.keys = options.keys;
    this.storage = options.storage;
    this.queues = new Queues(redis, this.prefix);
    this.channels = new Channels(redis, this.index > 0);
    this.durability = new Durability(this, parseRedisUrl(options.redisUrl).options.durability === "off");
    redis.defineCommand("purser", { numberOfKeys: 1, lua: `#!lua\n${program}` });
    redis.defineCommand("purserWhenFull", { numberOfKeys: 1, lua: `#!lua flags=allow-oom\n${program}` });
    this.watchConnection();
  }

  static async open(options: ShardOptions): Promise<Shard> {
    const { redisUrl, prefix, index } = options;
    const redis = await connectRedis(redisUrl, prefix, options);
    try {
      await checkServer(redis);
      const shard = new Shard(redis, options);
      await checkPermissions(redis, prefix, { waits: !shard.durability.isOff, isSharded: index > 0 });
      await shard.durability.refuseIfRisky();
      const format = Number(await redis.hget(`${prefix}meta`, "format"));
      if (format > FORMAT) throw newerFormat(format);
      return shard;
    } catch (error) {
      redis.disconnect();
      throw explain(error, prefix);
    }
  }

  /** Aborts once its connection has been lost for a while. A new signal takes its place when that is back. */
  get down(): AbortSignal {
    return this.presence.signal;
  }

  private watchConnection(): void {
    let timer: NodeJS.Timeout | undefined;
    this.redis.on("close", () => {
      timer ??= setTimeout(() => this.presence.abort(), DOWN_MS).unref();
    });
    this.redis.on("ready", () => {
      clearTimeout(timer);
      timer = undefined;
      if (this.down.aborted) this.presence = new AbortController();
    });
  }

  /** Runs one transition. It may be sent more than once, so each is idempotent. */
  call<Name extends TransitionName>(transition: Name, args: Args<Name>): Promise<Reply<Name>> {
    if (!(transition in CODECS)) return this.request(transition, JSON.stringify(args));
    return this.coded(transition, args, (sealed) => this.request(transition, JSON.stringify(sealed)));
  }

  /** Seals what `send` is given, and opens what it gives. */
  private async coded<Name extends TransitionName>(
    transition: Name,
    args: Args<Name>,
    send: (sealed: Args<Name>) => Promise<Reply<Name>>,
  ): Promise<Reply<Name>> {
    const { seal, open } = (CODECS as Partial<Record<Name, Codec<Name>>>)[transition] ?? {};
    const reply = await send(seal?.(this.keys, args) ?? args);
    return open && reply != null ? open(this.keys, args, reply) : reply;
  }

  /** As `call`, with its arguments and its reply exactly as they are stored, whether in Redis or in storage. */
  raw<Name extends TransitionName>(transition: Name, args: Args<Name>): Promise<Reply<Name>> {
    return this.request(transition, JSON.stringify(args));
  }

  /** As `raw`, but for what has moved it gives Redis's pointer to storage. */
  direct<Name extends TransitionName>(transition: Name, args: Args<Name>): Promise<Reply<Name>> {
    return this.askRedis(transition, JSON.stringify(args));
  }

  private request<Result>(transition: TransitionName, args: string): Promise<Result> {
    const ask = (): Promise<Result> => this.askRedis(transition, args);
    return throughStorage(this, transition, args, ask, this.options.patient) as Promise<Result>;
  }

  private async askRedis<Result>(transition: TransitionName, args: string): Promise<Result> {
    for (;;) {
      if (this.isClosed) throw closed();
      try {
        return (await new Promise((resolve, reject) =>
          this.batches.add({ transition, args, resolve, reject }),
        )) as Result;
      } catch (error) {
        if (this.isClosed) continue;
        if (!this.options.patient || !PASSING_TROUBLE.test(messageOf(error))) throw explain(error, this.prefix);
        await sleep(RETRY_MS);
      }
    }
  }

  /** Runs a client's write, and resolves only once Redis cannot lose it. It takes effect sooner than that. */
  commit<Name extends TransitionName>(
    transition: Name,
    args: Args<Name>,
    meanwhile?: (result: NonNullable<Reply<Name>>) => Promise<unknown>,
  ): Promise<Reply<Name>> {
    return this.coded(transition, args, (sealed) => this.commitRaw(transition, sealed, meanwhile));
  }

  private async commitRaw<Name extends TransitionName>(
    transition: Name,
    given: Args<Name>,
    meanwhile?: (result: NonNullable<Reply<Name>>) => Promise<unknown>,
  ): Promise<Reply<Name>> {
    const args = JSON.stringify({ ...given, wantsMark: true });
    for (const deadline = performance.now() + CONFIRM_MS; ; ) {
      const { value, mark } = await this.request<{ value: Reply<Name>; mark?: Mark }>(transition, args);
      if (!mark || value === undefined) return value;
      await meanwhile?.(value);
      const confirmation = await this.confirm(mark);
      if (confirmation.kind === "kept") return value;
      if (performance.now() < deadline) await sleep(RETRY_MS);
      else throw unconfirmed(confirmation);
    }
  }

  /** For a plain command: gives its errors the same words as a transition's. */
  read<Result>(reply: Promise<Result>): Promise<Result> {
    return reply.catch((error) => {
      throw this.isClosed ? closed() : explain(error, this.prefix);
    });
  }

  confirm(mark: Mark): Promise<Confirmation> {
    return this.read(this.durability.confirm(mark));
  }

  /** For a process that may exit next: finishes a large cascade that it set off, and waits for the jobs to be added. */
  async finishDeferred(): Promise<void> {
    while (!(await this.call("sweep", {})));
    await this.queues.flush();
  }

  private async send(requests: Request[], claim: string): Promise<Answers> {
    if (!requests.some(needsMemory)) return this.run("purserWhenFull", requests, claim);
    try {
      return await this.run("purser", requests, claim);
    } catch (error) {
      const refusal = { error: messageOf(error) };
      if (!refusal.error.startsWith("OOM")) throw error;
      // The others go again at once and alone. Back in the queue, they could be refused for their company for ever.
      const others = requests.filter((request) => !needsMemory(request));
      const reply = await this.run("purserWhenFull", others, claim);
      for (const [index, request] of requests.entries()) {
        if (needsMemory(request) && index <= reply.answers.length) reply.answers.splice(index, 0, refusal);
      }
      return reply;
    }
  }

  private async run(name: ScriptName, requests: Request[], claim: string): Promise<Answers> {
    const scripts = this.redis as unknown as Record<ScriptName, Script>;
    const args = requests.flatMap((request) => [request.transition, request.args]);
    const reply: ScriptReply = JSON.parse(await scripts[name](this.prefix, claim, this.durability.witnessed, ...args));
    if (reply.rewound) {
      this.durability.witnessed = "";
      this.options.report(REWOUND);
    }
    for (const fault of reply.faults ?? []) this.options.report(describeFault(fault));
    for (const role of reply.jobs ?? []) this.queues.addJob(role);
    if (reply.sweepInMs !== undefined) this.onSweepDue(reply.sweepInMs);
    if (reply.exchangeInMs !== undefined) this.onExchangeDue(reply.exchangeInMs);
    if (reply.shards) this.options.onCount(reply.shards);
    return reply;
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    this.channels.close();
    this.durability.close();
    await this.queues.close();
    this.redis.disconnect();
  }
}
