import { bindStorage, emptyTrash, moveDue } from "@purser/store/storage/moves";
import { expect } from "vitest";
import { gate } from "../support/gate.js";
import { purgeAll } from "../support/shards.js";
import { agents, models } from "./fleet.js";
import { cool, countStubs, HOUR_MS, objectsIn, readAll, test, traces } from "./helpers.js";

/** A mover that stops after its nth write to either place has landed, until it is woken. */
function stopping(shard, nth) {
  const [stopped, woken] = [gate(), gate()];
  let count = 0;
  async function step(done, isWrite = true) {
    const result = await done;
    if (isWrite && ++count === nth) {
      stopped.open();
      await woken.opened;
    }
    return result;
  }
  const storage = Object.assign(Object.create(shard.storage), {
    put: (...args) => step(shard.storage.put(...args)),
    deleteFolder: (path) => step(shard.storage.deleteFolder(path)),
  });
  const send = (how) => (name, args) => step(shard[how](name, args), !/^(read|scan)/.test(name));
  return { mover: { storage, direct: send("direct"), commit: send("commit") }, stopped, woken };
}

const foldersOf = (store, id) =>
  new Set(Object.keys(objectsIn(store)).flatMap((path) => path.match(`/runs/${id}-\\d+/`) ?? []));

test.for(["dies", "freezes"])(
  "a mover that %s after any write loses nothing and leaves nothing",
  async (fate, { rig }) => {
    await rig.localWorker(agents, { models, limits: { payloadBytes: 4_000_000 } });
    let nth = 0;
    for (let wasStopped = true; wasStopped; ) {
      const run = await rig.client.start("echo", `${++nth}`.repeat(600_000));
      const before = await run.result().then(() => readAll(rig, run));
      const shard = await rig.store.shardOf(run.id);
      await rig.moveClock(HOUR_MS + 1);
      const { mover, stopped, woken } = stopping(shard, nth);
      const moving = moveDue(mover, await bindStorage(shard), { count: 1 });
      wasStopped = await Promise.race([stopped.opened.then(() => true), moving.then(() => false)]);

      await cool(rig);
      if (fate === "freezes") {
        woken.open();
        await moving.then(() => cool(rig));
      }
      expect(await countStubs(rig.store)).toBe(1);
      expect(foldersOf(rig.store, run.id).size).toBe(1);
      expect(await readAll(rig, run)).toEqual(before);
      await run.delete();
      expect(await traces(rig.store, run.id)).toEqual([]);
    }
    // It began, wrote several objects with renewals between them, and finished.
    expect(nth).toBeGreaterThan(5);
  },
);

test("a draft that has been deleted as trash cannot be finished", async ({ rig }) => {
  await rig.localWorker(agents, { models });
  const run = await rig.client.start("echo", "safe");
  await run.result();
  const shard = await rig.store.shardOf(run.id);
  await rig.moveClock(HOUR_MS + 1);
  const { mover, stopped, woken } = stopping(shard, 2);
  const moving = moveDue(mover, await bindStorage(shard), { count: 1 });
  await stopped.opened;
  await rig.moveClock(HOUR_MS);
  await emptyTrash(shard, await shard.call("readStorage", {}));
  woken.open();
  await moving;
  expect(await countStubs(rig.store)).toBe(0);
  expect((await rig.client.run(run.id).result()).output).toBe("safe");
});

test.for([1, 2])("a run that is deleted after write %i of its move leaves no object", async (nth, { rig }) => {
  await rig.localWorker(agents, { models });
  const run = await rig.client.start("echo", "gone");
  await run.result();
  const shard = await rig.store.shardOf(run.id);
  await rig.moveClock(HOUR_MS + 1);
  const { mover, stopped, woken } = stopping(shard, nth);
  const moving = moveDue(mover, await bindStorage(shard), { count: 1 });
  await stopped.opened;
  await run.delete();
  expect(objectsIn(rig.store)).toEqual({});
  woken.open();
  await moving.then(() => cool(rig));
  expect(await traces(rig.store, run.id)).toEqual([]);
});

test.for([1, 2])("a deletion that dies after write %i is finished by the next", async (nth, { rig }) => {
  await rig.localWorker(agents, { models, retentionMs: 2 * HOUR_MS });
  const run = await rig.client.start("echo", "old");
  await run.result().then(() => cool(rig));
  await rig.moveClock(HOUR_MS).then(() => purgeAll(rig.store));
  const shard = await rig.store.shardOf(run.id);
  const { mover, stopped } = stopping(shard, nth);
  void emptyTrash(mover, await shard.call("readStorage", {}));
  await stopped.opened.then(() => cool(rig));
  expect(await traces(rig.store, run.id)).toEqual([]);
});
