import { expect, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { codeOf } from "../support/in-process.js";
import { outputOf } from "../support/team.js";
import { withMemory } from "./helpers.js";

const put = (value, options) => async (memory) => (await memory.set("tea", value, options)).ok;
const recallAndPut = (value, options) => async (memory) => (await memory.get("tea")) && put(value, options)(memory);
const record = async (memory) =>
  (await memory.history("tea")).map(({ value, lost }) => (lost ? `lost ${value}` : value));

test("by default a write must be based on the entry that is there, and the loser is kept", async () => {
  const { as, acme } = await withMemory();
  await as("clerk", put("green"));
  expect(await as("boss", (memory) => memory.set("tea", "black"))).toMatchObject({
    ok: false,
    version: 1,
    current: { value: "green", role: "clerk" },
  });
  expect(await as("boss", put("white", { expectedVersion: 0 }))).toBe(false);
  expect(await as("boss", recallAndPut("red"))).toBe(true);
  expect(await as("temp", put("red"))).toBe(false);
  expect(await record(acme)).toEqual(["green", "lost black", "lost white", "red", "lost red"]);
});

test("a write that another got in ahead of is refused, though its writer had read the key", async () => {
  const { as, begin, acme } = await withMemory();
  await as("clerk", put("green"));
  const slow = await begin("boss", async (memory, ctx) => {
    await memory.get("tea");
    await ctx.waitFor("go");
    return put("black")(memory);
  });
  await eventually(async () => (await slow.status()).waitingFor).toEqual(["go"]);
  await as("clerk", recallAndPut("white"));
  await slow.emit("go");
  expect(await outputOf(slow)).toBe(false);
  expect(await record(acme)).toEqual(["green", "white", "lost black"]);
});

test("of writers that race for a new key, one wins", async () => {
  const { as, acme } = await withMemory();
  const results = await Promise.all(Array.from({ length: 10 }, (_, index) => as("clerk", put(index))));
  expect(results.filter(Boolean)).toHaveLength(1);
  expect(await record(acme)).toHaveLength(10);
  expect((await acme.get("tea")).value).toBe(results.indexOf(true));
});

test("by time, the later write wins", async () => {
  const { as, acme } = await withMemory({ onConflict: "latest" });
  expect([await as("boss", put("green")), await as("temp", put("black", { expectedVersion: 0 }))]).toEqual([
    true,
    true,
  ]);
  expect(await record(acme)).toEqual(["green", "black"]);
});

test("by confidence, the surer write wins, and agreeing does not lower it", async () => {
  const { as, acme } = await withMemory({ onConflict: "confidence" });
  await as("clerk", put("green", { confidence: 0.8 }));
  await as("boss", recallAndPut("black", { confidence: 0.5 }));
  expect(await as("boss", put("green", { confidence: 0.1 }))).toBe(true);
  await as("boss", put("white", { confidence: 0.5 }));
  await as("temp", put("red", { confidence: 0.9 }));
  expect(await record(acme)).toEqual(["green", "lost black", "lost white", "red"]);
  expect(await as("temp", (memory) => codeOf(memory.set("tea", "blue")))).toBe("invalid_option");
});

test("by authority, a higher role wins, even over one that has read its entry, and a person over all", async () => {
  const { as, acme } = await withMemory({ onConflict: { authority: ["boss", "clerk"] } });
  for (const [role, value] of [
    ["temp", "a"],
    ["clerk", "b"],
    ["temp", "c"],
    ["boss", "d"],
    ["clerk", "e"],
    ["boss", "f"],
  ])
    await as(role, value === "e" ? recallAndPut(value) : put(value));
  await acme.set("tea", "g");
  await as("boss", put("h"));
  expect(await record(acme)).toEqual(["a", "b", "lost c", "d", "lost e", "f", "g", "lost h"]);
});

test.for([
  [{ approved: true, result: "black" }, true, ["green", "black"]],
  [{ approved: true, result: "green" }, false, ["green", "lost black"]],
  [{ approved: true, result: "white" }, false, ["green", "white", "lost black"]],
  [{ approved: false }, false, ["green", "lost black"]],
])("the arbiter asks a person about a tie: %j", async ([decision, wins, history]) => {
  const { as, begin, acme, client } = await withMemory({ onConflict: "arbitrate" });
  await as("clerk", put("green"));
  const run = await begin("boss", put("black"));
  await eventually(() => client.approvals.list()).toMatchObject([{ kind: "conflict" }]);
  await client.approvals.decide((await client.approvals.list())[0].id, decision);
  expect(await outputOf(run)).toBe(wins);
  expect(await record(acme)).toEqual(history);
});

test("the arbiter settles a clear case by itself", async () => {
  const { as, acme } = await withMemory({ onConflict: "arbitrate" });
  await as("clerk", put("green", { confidence: 0.1 }));
  expect([
    await as("boss", put("black", { confidence: 0.95 })),
    await as("temp", put("red", { confidence: 0.1 })),
  ]).toEqual([true, false]);
  expect(await record(acme)).toEqual(["green", "black", "lost red"]);
});
