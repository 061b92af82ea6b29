import { expect, test } from "vitest";
import { indexOf } from "./indexes.js";

test("an index that is over the limit outlasts a small one's use, and gives way to another as large", async () => {
  const store = {};
  const feed = async () => ({ born: 1, changes: [], hasMore: false });
  const use = (id, bytes) => indexOf({ store, id, feed }, { make: () => ({ bytes }), tag: "" });
  const large = await use("large", 1e9);
  await use("small", 1e6);
  expect(await use("large", 1e9)).toBe(large);
  await use("other", 1e9);
  expect(await use("large", 1e9)).not.toBe(large);
});
