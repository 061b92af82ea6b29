import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, nameSchema, PurserError, parse } from "@purser/core";
import type { ConnectionOptions } from "./connection/connection.js";
import { closed } from "./connection/errors.js";
import { Keyring } from "./sealing/keyring.js";
import { shareSecret } from "./sealing/secret.js";
import { Shard } from "./shard.js";
import { type Layout, ONE_SHARD, prefixOf, shardIndexOf } from "./shards/layout.js";
import { Storage } from "./storage/storage.js";

/** How soon a shard that could not be opened is tried again. */
const REOPEN_MS = 1_000;

export interface StoreOptions extends ConnectionOptions {
  fleet: string;
  redisUrl: string;
  /** `s3://bucket/prefix` or a folder; "" for none. Default: `PURSER_STORAGE`. */
  storage?: string;
  /** Default: `PURSER_KEYS`. */
  keys?: string;
  /** Told of trouble that no caller is waiting to hear of. Default: a process warning. */
  onTrouble?: (message: string) => void;
}

/** One fleet in Redis: its shards, each opened when it is first needed. The modules beside this one say what can be done. */
export class Store {
  readonly fleet: string;
  readonly storage: Storage;
  readonly keys: Keyring;
  /** As far as this process knows. Any script tells it of growth. */
  layout: Layout = ONE_SHARD;
  /** Why each shard that was last found down was so. */
  readonly outages = new Map<number, PurserError>();
  /** What to do last, while the shards are still open. */
  beforeClose: (() => Promise<unknown>) | undefined;
  private readonly openings = new Map<number, Promise<Shard>>();
  private readonly opened = new Map<number, Shard>();
  private readonly services = new Set<(index: number) => void>();
  private learning: Promise<void> | undefined;
  private isClosed = false;

  private constructor(private readonly options: StoreOptions) {
    this.fleet = options.fleet;
    const location = options.storage ?? process.env.PURSER_STORAGE ?? "";
    this.storage = new Storage(location, this.fleet, (message) => this.report(message));
    this.keys = new Keyring(options.keys ?? process.env.PURSER_KEYS, options.fleet);
  }

  /** Only shard 0 has to be up. */
  static async open(options: StoreOptions): Promise<Store> {
    parse(nameSchema, options.fleet, "invalid_option", "The fleet's name");
    const store = new Store(options);
    await store.attempt(0);
    try {
      await store.refresh();
      await shareSecret(store.home, "reader");
    } catch (error) {
      await store.close();
      throw error;
    }
    return store;
  }

  /** Shard 0, which also has the registry, the kill switches and the books of shared limits. */
  get home(): Shard {
    return this.opened.get(0) as Shard;
  }

  get count(): number {
    return this.layout.tags.length;
  }

  /** Learns of any growth up to now that is beyond a failover. Until it is, nobody uses the new shards. */
  async refresh(): Promise<void> {
    const { redis, prefix } = this.home;
    const count = await this.home.read(redis.hget(`${prefix}meta`, "shards"));
    // The first may have begun before the growth.
    for (let tries = 0; tries < 2 && Number(count) > this.count; tries++) await this.learn();
  }

  private learn(): Promise<void> {
    this.learning ??= (async () => {
      const found = await this.home.call("readLayout", {});
      if (!found || found.layout.tags.length <= this.count) return;
      if (found.mark && (await this.home.confirm(found.mark)).kind !== "kept") return;
      if (found.isNew) await this.home.call("readLayout", { kept: found.layout.tags.length });
      const known = this.count;
      this.layout = found.layout;
      this.home.channels.useSharded();
      for (let index = known; index < this.count; index++) for (const serve of this.services) serve(index);
    })().finally(() => {
      this.learning = undefined;
    });
    return this.learning;
  }

  /** Opens a shard that need not be the fleet's yet. */
  connect(index: number, tag: number): Promise<Shard> {
    return Shard.open({
      ...this.options,
      index,
      keys: this.keys,
      prefix: prefixOf(this.fleet, tag),
      storage: this.storage,
      report: (message) => this.report(message),
      onCount: (shards) => void (shards > this.count && this.opened.has(0) && this.learn().catch(() => {})),
    });
  }

  private attempt(index: number): Promise<Shard> {
    const known = this.openings.get(index);
    if (known) return known;
    if (this.isClosed) return Promise.reject(closed());
    const opening = this.connect(index, this.layout.tags[index] as number).then(
      async (shard) => {
        if (this.isClosed) await shard.close();
        this.opened.set(index, shard);
        this.outages.delete(index);
        return shard;
      },
      (error: PurserError) => {
        setTimeout(() => this.openings.delete(index), REOPEN_MS).unref();
        throw index === 0 ? error : this.noteOutage(index, error.code, messageOf(error));
      },
    );
    this.openings.set(index, opening);
    return opening;
  }

  private noteOutage(index: number, code: string, reason: string): PurserError {
    const error = new PurserError(code, `Shard ${index} of the fleet "${this.fleet}" is down. ${reason}`);
    if (!this.outages.has(index) && !this.isClosed)
      this.report(`${error.message} Its runs wait, and lists leave them out.`);
    this.outages.set(index, error);
    return error;
  }

  /** A patient store waits for one that is down. */
  async shard(index: number): Promise<Shard> {
    for (;;) {
      try {
        return this.opened.get(index) ?? (await this.attempt(index));
      } catch (error) {
        if (!this.options.patient || this.isClosed) throw error;
        await sleep(REOPEN_MS, undefined, { ref: false });
      }
    }
  }

  /** The shard of a run, or of anything whose id begins with a run's. For an id that names no shard, shard 0. */
  async shardOf(id: string): Promise<Shard> {
    const index = shardIndexOf(id);
    if (index >= this.count) await this.refresh();
    return this.shard(index < this.count ? index : 0);
  }

  /** Never waits for a shard that is known to be down. Shard 0 is always given, as nothing goes on without it. */
  async ifUp(index: number): Promise<Shard | undefined> {
    const opening = this.attempt(index).catch(() => undefined);
    const shard = this.opened.get(index) ?? (this.outages.has(index) ? undefined : await opening);
    if (!shard || index === 0) return shard;
    if (shard.down.aborted) return void this.noteOutage(index, "redis_unreachable", "Redis is not answering.");
    this.outages.delete(index);
    return shard;
  }

  /** What `work` gives, in a list of one; or an empty list, as soon as the shard is found to be down. */
  async unlessDown<Result>(index: number, work: (shard: Shard) => Promise<Result>): Promise<Result[]> {
    const shard = await this.ifUp(index);
    if (!shard || index === 0) return shard ? [await work(shard)] : [];
    const { down } = shard;
    setMaxListeners(0, down);
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        this.noteOutage(index, "redis_unreachable", "Redis is not answering.");
        resolve([]);
      };
      down.addEventListener("abort", giveUp);
      work(shard)
        .then((result) => resolve([result]), reject)
        .finally(() => down.removeEventListener("abort", giveUp));
    });
  }

  /** What `work` gives for each shard that is up, in order. */
  async each<Result>(work: (shard: Shard) => Promise<Result>): Promise<Result[]> {
    await this.refresh();
    return (await Promise.all(this.layout.tags.map((_, index) => this.unlessDown(index, work)))).flat();
  }

  /** The same, for what would be wrong with a shard left out. */
  async every<Result>(work: (shard: Shard) => Promise<Result>): Promise<Result[]> {
    const results = await this.each(work);
    const [outage] = this.outages.values();
    if (outage) throw outage;
    return results;
  }

  /**
   * Calls `start` for each shard as soon as it is up, the fleet's later ones too, until the store is closed or the
   * returned function is called. It resolves once that is done for those that are up now.
   */
  async serve(start: (shard: Shard) => unknown): Promise<() => void> {
    const serve = async (index: number): Promise<void> => {
      const shard = await this.ifUp(index);
      if (this.isClosed || !this.services.has(serveLater)) return;
      if (!shard) return void setTimeout(serveLater, REOPEN_MS, index).unref();
      const started = start(shard);
      await this.unlessDown(index, async () => started);
    };
    const serveLater = (index: number): void =>
      void serve(index).catch(
        (error) => this.services.has(serveLater) && this.report(`Shard ${index} is not served: ${messageOf(error)}`),
      );
    this.services.add(serveLater);
    await Promise.all(this.layout.tags.map((_, index) => serve(index)));
    return () => this.services.delete(serveLater);
  }

  report(message: string): void {
    if (this.options.onTrouble) this.options.onTrouble(message);
    else process.emitWarning(message, "PurserWarning");
  }

  async close(): Promise<void> {
    this.isClosed = true;
    if (this.beforeClose) await this.beforeClose();
    await Promise.all([...this.opened.values()].map((shard) => shard.close()));
  }
}
