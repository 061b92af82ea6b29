import { randomBytes } from "node:crypto";
import { renameSync } from "node:fs";
import { findArtifact } from "@purser/store/run/artifact-copies";
import { ArtifactStore } from "@purser/store/run/artifacts";
import { rewriteArtifact } from "@purser/store/storage/moves";
import { defineAgent } from "purser";
import { expect, vi } from "vitest";
import { eventually } from "../support/eventually.js";
import { codeOf } from "../support/in-process.js";
import { keysLike } from "../support/shards.js";
import { agents, models } from "./fleet.js";
import { cool, dump, HOUR_MS, objectsIn, settleStorage, test } from "./helpers.js";

const large = (length) => new Uint8Array(randomBytes(length));

async function bytesInRedis(store) {
  const artifacts = Object.entries(await dump(store)).filter(([key]) => key.includes(" artifact:"));
  return artifacts.reduce((sum, [, text]) => sum + text.length, 0);
}

const artifactObjects = (store) => Object.keys(objectsIn(store)).filter((path) => path.includes("/artifacts/"));

test("a large artifact has left Redis when its put resolves, and any range of it can be read", async ({ rig }) => {
  await settleStorage(rig.store);
  const content = large(5_000_000);
  const ref = await rig.client.artifacts.put(content);
  expect(await bytesInRedis(rig.store)).toBeLessThan(100);
  for (const [start, end] of [[0], [262_143, 262_145], [2_000_000, 4_000_000], [4_999_999], [5_000_000], [9_000_000]]) {
    const got = await rig.client.artifacts.get(ref, { start, end });
    expect(Buffer.compare(got, content.subarray(start, end))).toBe(0);
  }
  const objects = artifactObjects(rig.store);
  expect(await rig.client.artifacts.put(content)).toBe(ref);
  expect(artifactObjects(rig.store)).toEqual(objects);
});

test("a moved artifact can be written anew, and its old objects go", async ({ rig }) => {
  await settleStorage(rig.store);
  const ref = await rig.client.artifacts.put("x".repeat(300_000));
  const key = new ArtifactStore(rig.store, {}).keyOf(ref);
  const shard = await findArtifact(rig.store, key);
  expect(await rewriteArtifact(shard, key, (stored) => ({ ...stored, chunk: stored.chunk.toUpperCase() }))).toBe(true);
  await settleStorage(rig.store);
  expect(await rig.client.artifacts.get(ref, { start: 299_998 })).toBe("XX");
  expect([artifactObjects(rig.store).length, (await shard.call("readStorage", {})).kept]).toEqual([1, 1]);
});

test("a moved artifact lasts as long as the last run or thread that keeps it", async ({ rig }) => {
  const maker = defineAgent({ role: "maker", run: (ctx) => ctx.artifacts.put("made ".repeat(100)) });
  await rig.localWorker([...agents, maker], { models, retentionMs: 3 * HOUR_MS });
  const first = await rig.client.start("maker", null);
  const { output: ref } = await first.result();
  const files = [{ data: Buffer.from("kept ".repeat(100)), mediaType: "text/plain" }];
  await (await rig.client.start("chat", "Read.", { thread: "t", files })).result();
  await cool(rig);
  const second = await rig.client.start("child", ref);
  expect((await second.result()).output).toBe("made ".repeat(8));
  await cool(rig);

  await first.delete();
  expect(await rig.client.artifacts.get(ref)).toBe("made ".repeat(100));
  await second.delete();
  expect(await codeOf(rig.client.artifacts.get(ref))).toBe("unknown_artifact");

  await rig.moveClock(100 * HOUR_MS).then(() => cool(rig));
  const [{ content }] = await rig.client.thread("t").messages();
  expect(`${Buffer.from(content.find(({ type }) => type === "file").data, "base64")}`).toBe("kept ".repeat(100));
  await rig.client.thread("t").delete();
  await cool(rig);
  expect([objectsIn(rig.store), await keysLike(rig.store, "artifact*")]).toEqual([{}, []]);
});

test("while storage is away, a put stays in Redis, and a run that needs a moved artifact waits", async ({ rig }) => {
  await settleStorage(rig.store);
  const log = { info() {}, warn() {}, debug() {}, error: vi.fn(), child: () => log };
  await rig.localWorker(agents, { models, log });
  const ref = await rig.client.artifacts.put("x".repeat(300_000));
  const { location } = rig.store.storage;
  renameSync(location, `${location}-away`);

  const run = await rig.client.start("child", ref).catch((error) => error);
  try {
    const later = await rig.client.artifacts.put("y".repeat(300_000));
    expect(await rig.client.artifacts.get(later, { end: 2 })).toBe("yy");
    // With shards, a start may have to copy it, and a client does not wait.
    if (rig.store.count > 1 && run.code === "storage_missing") return;
    await eventually(() => String(log.error.mock.calls)).toContain("What needs it waits.");
    expect((await run.status()).state).toBe("running");
  } finally {
    renameSync(`${location}-away`, location);
  }
  expect((await run.result()).output).toBe("x".repeat(40));
  await settleStorage(rig.store);
  expect(await bytesInRedis(rig.store)).toBeLessThan(200);
});
