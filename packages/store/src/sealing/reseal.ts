// Puts what outlives runs under the key that writes. It can be stopped and begun again, and done while the fleet is at work.
import { hash } from "node:crypto";
import { MAX_SCHEDULES, PurserError } from "@purser/core";
import { givenSchedule } from "../fleet/schedules.js";
import type { Slots } from "../memory/space.js";
import { CHUNK } from "../run/artifact-copies.js";
import { openLabel, type ThreadLabel } from "../run/thread-list.js";
import type { SaidEntry, ThreadEntry } from "../run/threads.js";
import type { Shard } from "../shard.js";
import { rewriteArtifact } from "../storage/moves.js";
import type { Store } from "../store.js";
import { isUnopenable } from "./errors.js";
import { isSealedId, type Keyring, type Place } from "./keyring.js";
import { openLasting, openSchedule, openThread } from "./lasting.js";
import { countOlderRuns } from "./older-runs.js";
import { type Box, boxed } from "./run-seal.js";
import { shareSecret } from "./secret.js";

const BATCH = 50;
/** Each pass takes up what changed under the one before. */
const MOST_PASSES = 5;

export interface Resealed {
  /** How many pieces of each kind were sealed anew. */
  resealed: Record<"threads" | "memories" | "artifacts" | "schedules", number>;
  /** Pieces that could not be opened, or kept changing, and were left. */
  left: number;
  /** Kept runs that are not sealed, or that may have content under another key. Only retention removes them. */
  olderRuns: number;
}

/** The new text of a stored piece, or nothing if it needs none. */
type Renew = (text: string, at: number | string) => string | undefined;

async function* scan({ redis, prefix }: Shard, pattern: string, shape: RegExp): AsyncGenerator<string> {
  for await (const found of redis.scanStream({ match: prefix + pattern, count: 1_000 })) {
    for (const key of found as string[]) if (shape.test(key.slice(prefix.length))) yield key.slice(prefix.length);
  }
}

class Pass {
  readonly resealed = { threads: 0, memories: 0, artifacts: 0, schedules: 0 };
  refused = 0;
  missed = 0;
  private readonly keys: Keyring;

  constructor(private readonly store: Store) {
    this.keys = store.keys;
  }

  async run(): Promise<this> {
    await this.store.every(async (shard) => {
      for await (const key of scan(shard, "thread:*", /^thread:[0-9a-f]+$/)) await this.thread(shard, key);
      await this.threadNames(shard);
      for await (const key of scan(shard, "memory:*", /^memory:[0-9a-f]+$/)) await this.space(shard, key);
      for await (const key of scan(shard, "artifact:*", /^artifact:[0-9a-f]+$/)) await this.artifact(shard, key);
      // Its mark covers all the writes before it.
      await shard.commit("listExpired", {});
    });
    await this.schedules();
    return this;
  }

  private isCurrent(stored: unknown): boolean {
    const { $ } = Object(stored) as Box;
    return typeof $ === "string" && this.keys.isCurrent($);
  }

  /** A seal keeps its place. A plain value is given the one that it would have had. */
  private renewed(scope: string, json: string, placeOf: (value: never) => Place): string | undefined {
    const stored = JSON.parse(json);
    if (this.isCurrent(stored)) return undefined;
    const { $ } = Object(stored) as Box;
    const opened = $ === undefined ? undefined : this.keys.open(scope, $, []);
    const value = opened ? opened.value : openLasting(this.keys, scope, [], stored);
    return boxed(this.keys.seal(scope, opened?.place ?? placeOf(value as never), JSON.stringify(value)));
  }

  private async replace(
    shard: Shard,
    kind: keyof Pass["resealed"],
    key: string,
    found: [number | string, string | null][],
    renew: Renew,
  ): Promise<void> {
    const items = found.flatMap(([at, stored]) => {
      try {
        const text = stored === null ? undefined : renew(stored, at);
        return stored === null || text === undefined ? [] : { at, sha1: hash("sha1", stored), text };
      } catch (error) {
        if (!isUnopenable(error) && !(error instanceof SyntaxError)) throw error;
        this.refused++;
        return [];
      }
    });
    const count = items.length > 0 ? await shard.call("reseal", { key, items }) : 0;
    this.resealed[kind] += count;
    this.missed += items.length - count;
  }

  private async list(shard: Shard, kind: keyof Pass["resealed"], key: string, renew: Renew): Promise<void> {
    for (let from = 0; ; from += BATCH) {
      const texts = await shard.read(shard.redis.lrange(shard.prefix + key, from, from + BATCH - 1));
      await this.replace(
        shard,
        kind,
        key,
        texts.map((text, index) => [from + index, text]),
        renew,
      );
      if (texts.length < BATCH) return;
    }
  }

  private thread(shard: Shard, key: string): Promise<void> {
    const thread = key.slice("thread:".length);
    return this.list(shard, "threads", key, (text) => {
      const stored = JSON.parse(text) as ThreadEntry;
      if ("cut" in stored || this.isCurrent(stored)) return undefined;
      const { runId, id, ...message } = openThread(this.keys, thread, [stored])[0] as SaidEntry;
      const $ = this.keys.seal(thread, ["thread", runId], JSON.stringify(message));
      return JSON.stringify({ runId, id: id && this.keys.name(id), $ });
    });
  }

  /** An encrypted name outlasts a rotation, so only plain ones are rewritten. */
  private async threadNames(shard: Shard): Promise<void> {
    const key = "threadLabels";
    for await (const page of shard.redis.hscanStream(shard.prefix + key, { count: BATCH })) {
      const fields = page as string[];
      const found = fields.flatMap((at, index): [string, string][] =>
        index % 2 ? [] : [[at, fields[index + 1] ?? ""]],
      );
      await this.replace(shard, "threads", key, found, (text, thread) => {
        const stored = JSON.parse(text) as ThreadLabel;
        const name = this.keys.name(openLabel(this.keys, String(thread), stored).name);
        return name === stored.name ? undefined : JSON.stringify({ ...stored, name });
      });
    }
  }

  private async space(shard: Shard, key: string): Promise<void> {
    const { redis, prefix } = shard;
    const space = key.slice("memory:".length);
    for await (const page of redis.zscanStream(`${prefix}${key}:feed`, { count: BATCH })) {
      const ids = (page as string[]).filter((_, index) => index % 2 === 0);
      if (ids.length === 0) continue;
      const { slots } = (await shard.raw("readMemory", { space, ids })) as Slots<unknown>;
      for (const [index, id] of ids.entries()) {
        // A cache's record does not say which version it is, and only its last is ever read.
        const placeOf = ({ lost, version = slots[index]?.version }: { lost?: true; version?: number }): Place => [
          "record",
          this.keys.openId(id),
          lost ? null : version,
        ];
        await this.list(shard, "memories", `${key}:log:${id}`, (text) => {
          const start = text.indexOf(" ") + 1;
          const renewed = this.renewed(space, text.slice(start), placeOf);
          return renewed && text.slice(0, start) + renewed;
        });
      }
      const vectors = await shard.read(redis.hmget(prefix + key, ...ids.map((id) => `v${id}`)));
      const found = ids.map((id, index): [string, string | null] => [`v${id}`, vectors[index] ?? null]);
      await this.replace(shard, "memories", key, found, (text, at) =>
        this.renewed(space, text, () => ["vector", this.keys.openId(String(at).slice(1))]),
      );
      const renames = ids.flatMap((from) => (isSealedId(from) ? [] : { from, to: this.keys.id(from) }));
      if (renames.length > 0) await shard.call("renameMemory", { space, renames });
    }
  }

  private async artifact(shard: Shard, key: string): Promise<void> {
    const { redis, prefix } = shard;
    const fields = await shard.read(redis.hkeys(prefix + key));
    const length = await shard.read(redis.hget(prefix + key, "length"));
    // One that is not whole cannot be read, and whoever is putting it seals the rest.
    if (length === null) return;
    const scope = key.slice("artifact:".length);
    const renew: Renew = (text, at) => this.renewed(scope, text, () => ["artifact", Number(at), Number(length)]);
    for (const field of fields.filter((name) => /^\d+$/.test(name)))
      await this.replace(shard, "artifacts", key, [[field, await shard.read(redis.hget(prefix + key, field))]], renew);
    // Asked last, as it may have moved meanwhile.
    if (await shard.read(redis.hexists(prefix + key, "draft"))) await this.moved(shard, scope, Number(length), renew);
  }

  private async moved(shard: Shard, key: string, length: number, renew: Renew): Promise<void> {
    try {
      let isCurrent = true;
      for (let number = 0; isCurrent && number * CHUNK < Math.max(length, 1); number++) {
        const { chunk } = (await shard.raw("readArtifact", { key, number })) ?? {};
        isCurrent = chunk === undefined || this.isCurrent(chunk);
      }
      if (isCurrent) return;
      const isDone = await rewriteArtifact(shard, key, (stored, number) => {
        const renewed = renew(JSON.stringify(stored.chunk), number);
        return renewed ? { ...stored, chunk: JSON.parse(renewed) } : stored;
      });
      if (isDone) this.resealed.artifacts++;
      else this.missed++;
    } catch (error) {
      if (!isUnopenable(error)) throw error;
      this.refused++;
    }
  }

  /** Those of the fleet's definition are sealed whenever a worker registers. */
  private async schedules(): Promise<void> {
    const { home } = this.store;
    for (let page = await home.raw("listSchedules", { within: "", after: "" }); page.length > 0; ) {
      // A tick that has begun has a copy, until its run has been started.
      this.missed += page.filter(({ pending }) => pending && !this.isCurrent(pending.spec)).length;
      for (const stored of page.filter(({ spec }) => !this.isCurrent(spec))) {
        try {
          const { name, spec, revision } = openSchedule(this.keys, stored);
          const status = await home.commit("setSchedule", {
            ...givenSchedule(name, spec),
            most: MAX_SCHEDULES,
            revision,
          });
          if (status === "set") this.resealed.schedules++;
          else this.missed++;
        } catch (error) {
          if (!isUnopenable(error)) throw error;
          this.refused++;
        }
      }
      page = await home.raw("listSchedules", { within: "", after: page.at(-1)?.id ?? "" });
    }
  }
}

export async function reseal(store: Store): Promise<Resealed> {
  if (!store.keys.seals)
    throw new PurserError("invalid_option", "There is no key to seal with. Put one first in PURSER_KEYS.");
  await shareSecret(store.home, "writer");
  const resealed = { threads: 0, memories: 0, artifacts: 0, schedules: 0 };
  for (let count = 1; ; count++) {
    const pass = await new Pass(store).run();
    for (const kind of Object.keys(resealed) as (keyof typeof resealed)[]) resealed[kind] += pass.resealed[kind];
    const isStill = pass.missed === 0 && Object.values(pass.resealed).every((amount) => amount === 0);
    if (!isStill && count < MOST_PASSES) continue;
    const olderRuns = (await store.every(countOlderRuns)).reduce((sum, each) => sum + each);
    return { resealed, left: pass.refused + pass.missed, olderRuns };
  }
}
