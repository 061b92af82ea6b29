import { idOfKey, memorySpace } from "@purser/store/memory/entries";
import { expect } from "vitest";
import { test } from "../support/rig.js";
import { keysLike } from "../support/shards.js";

const id = idOfKey("tea");
const spaceOf = (rig) => memorySpace(rig.store, "notes", { kind: "tenant", tenant: "acme" });
const put = (space, value, vector) =>
  space.change(id, { op: value }, async () => ({ as: "value", record: { key: "tea", value }, vector }));

test.for([
  ["deleted", (space) => space.delete(id, { op: "delete" })],
  ["dropped with its space", (space) => space.drop()],
])("Redis keeps neither the records nor the vector of an entry that was %s", async ([, remove], { rig }) => {
  const space = spaceOf(rig);
  async function traces() {
    const fields = await rig.store.every(({ redis, prefix }) => redis.hkeys(`${prefix}memory:${space.id}`));
    return [...(await keysLike(rig.store, "memory:*:log:*")), ...fields.flat().filter((name) => name.startsWith("v"))];
  }
  await put(space, "green", "AAAA");
  expect(await traces()).toHaveLength(2);
  await remove(space);
  expect(await traces()).toEqual([]);
});

test("a vector that comes after its value was replaced is not attached", async ({ rig }) => {
  const space = spaceOf(rig);
  const vectors = async () => (await space.feed(0, { withVectors: true })).changes.map(({ vector }) => vector);
  await put(space, "green");
  await put(space, "black");
  await space.attach([{ id, version: 1, vector: "AAAA" }]);
  expect(await vectors()).toEqual([undefined]);
  await space.attach([{ id, version: 2, vector: "BBBB" }]);
  expect(await vectors()).toEqual(["BBBB"]);
});
