import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { recordRun } from "@purser/control";
import { readWholeRun } from "@purser/store/run/runs";
import { bindStorage, flushTrash, moveDue } from "@purser/store/storage/moves";
import type { Store } from "@purser/store/store";
import type { Run } from "purser";
import { test as base, onTestFinished, vi } from "vitest";
import { newKey } from "../sealing/helpers.js";
import { collect } from "../support/eventually.js";
import { Rig } from "../support/rig.js";
import { purgeAll } from "../support/shards.js";

export const HOUR_MS = 3_600_000;

export function newFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "purser-storage-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const withStorage = (isSealed: boolean) =>
  base.extend<{ rig: Rig }>({
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
    rig: async ({}, use) => {
      const folder = mkdtempSync(join(tmpdir(), "purser-storage-"));
      vi.stubEnv("PURSER_STORAGE", folder);
      if (isSealed) vi.stubEnv("PURSER_KEYS", newKey());
      const rig = await Rig.open();
      await use(rig);
      await rig.close().finally(() => rmSync(folder, { recursive: true, force: true }));
    },
  });

/** A rig whose processes all have a folder for their storage. */
export const test = withStorage(false);
export const sealedTest = withStorage(true);

/** The text of each object in a folder but the markers, by its path. */
export function objectsIn({ storage: { location } }: Store): Record<string, string> {
  const paths = readdirSync(location, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== "purser")
    .map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(
    paths.map((path) => [relative(location, path), `${brotliDecompressSync(readFileSync(path))}`]),
  );
}

/** Does all that a supervisor would find due. */
export async function settleStorage(store: Store): Promise<void> {
  await purgeAll(store);
  await store.every(async (shard) => {
    const id = await bindStorage(shard);
    while ((await shard.call("readStorage", {})).due.moves > 0) await moveDue(shard, id, { count: 32 });
    await shard.finishDeferred();
    await flushTrash(shard);
  });
  store.storage.cache.clear();
}

export async function cool(rig: Rig): Promise<void> {
  await rig.moveClock(HOUR_MS + 1);
  await settleStorage(rig.store);
}

export async function countStubs(store: Store): Promise<number> {
  const counts = await store.every(({ redis, prefix }) => redis.hlen(`${prefix}stubs`));
  return counts.reduce((sum, count) => sum + count);
}

/** All that readers can learn of a run. */
export async function readAll({ store, client }: Rig, { id }: Run) {
  const run = client.run(id);
  return {
    whole: await readWholeRun(store, id, { withAnswer: true }),
    status: await run.status(),
    result: await run.result(),
    events: await collect(run.events()),
    board: await run.board(),
    recording: await recordRun(store, id),
  };
}

/** Every key of the fleet on every shard, with what it holds. */
export async function dump(store: Store): Promise<Record<string, string>> {
  const shards = await store.every(async ({ redis, prefix, index }) => {
    const readers = {
      hash: (key) => redis.hgetall(key),
      list: (key) => redis.lrange(key, 0, -1),
      stream: (key) => redis.xrange(key, "-", "+"),
      string: (key) => redis.get(key),
      set: (key) => redis.smembers(key),
      zset: (key) => redis.zrange(key, "0", "-1"),
      none: () => "",
    };
    const read = async (key) => [
      `${index} ${key.slice(prefix.length)}`,
      JSON.stringify(await readers[await redis.type(key)](key)),
    ];
    return Promise.all((await redis.keys(`${prefix}*`)).map(read));
  });
  return Object.fromEntries(shards.flat());
}

/** The keys and objects whose names or content have any of these. A worker's signals are only the ids of its last turns. */
export async function traces(store: Store, ...texts: string[]): Promise<string[]> {
  return Object.entries({ ...(await dump(store)), ...objectsIn(store) })
    .filter((entry) => texts.some((text) => entry.join(" ").includes(text)))
    .map(([name]) => name)
    .filter((name) => !name.includes(" signals:"));
}
