import { defineAgent, defineFleet, defineMemory } from "purser";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { eventually } from "../support/eventually.js";
import { codeOf, launch } from "../support/in-process.js";
import { outputOf } from "../support/team.js";
import { withMemory } from "./helpers.js";

const DAY_MS = 86_400_000;

test("an entry outlives its run, with its version, author and history", async () => {
  const { as, begin, acme } = await withMemory();
  const first = await begin("clerk", (memory) => memory.set("tea", { sugar: 1 }));
  expect(await outputOf(first)).toEqual({ ok: true, version: 1 });
  expect(await as("boss", (memory) => memory.update("tea", ({ sugar }) => ({ sugar: sugar + 1 })))).toEqual({
    value: { sugar: 2 },
    version: 2,
  });

  const history = [
    {
      key: "tea",
      value: { sugar: 1 },
      version: 1,
      writer: "clerk",
      role: "clerk",
      runId: first.id,
      writtenAt: expect.any(Number),
    },
    expect.objectContaining({ value: { sugar: 2 }, version: 2, role: "boss" }),
  ];
  expect(await as("temp", (memory) => memory.history("tea"))).toEqual(history);
  expect(await as("temp", (memory) => memory.get("tea"))).toEqual(history[1]);
  expect(await acme.history("tea")).toEqual(history);
  expect(await acme.list()).toEqual([history[1]]);
});

test("a read is journalled, so a replay sees what the run saw", async () => {
  const { begin, acme } = await withMemory();
  await acme.set("tea", "green");
  const run = await begin("clerk", async (memory, ctx) => {
    const before = [(await memory.get("tea")).value, (await memory.search("tea"))[0].value];
    await ctx.waitFor("go");
    return [...before, (await memory.get("tea")).value];
  });
  await eventually(async () => (await run.status()).waitingFor).toEqual(["go"]);
  await acme.set("tea", "black");
  await run.emit("go");
  expect(await outputOf(run)).toEqual(["green", "green", "black"]);
});

test("a deleted key keeps nothing, and a write based on it does not replace its successor", async () => {
  const { as, acme } = await withMemory();
  await acme.set("tea", "green");
  expect(await as("clerk", async (memory) => [await memory.delete("tea"), await memory.delete("tea")])).toEqual([
    true,
    false,
  ]);
  expect([await acme.get("tea"), await acme.history("tea"), await acme.list()]).toEqual([undefined, [], []]);
  expect(await acme.set("tea", "black", { expectedVersion: 0 })).toEqual({ ok: true, version: 2 });
  expect(await as("clerk", (memory) => memory.set("tea", "white", { expectedVersion: 1 }))).toMatchObject({
    ok: false,
    version: 2,
  });
});

test("an entry expires with its history, counted from its last write", async () => {
  const { as, acme, clock } = await withMemory({ ttlMs: DAY_MS });
  await acme.set("old", "tea");
  await as("clerk", (memory) => memory.set("kept", "tea"));
  expect(await as("clerk", (memory) => memory.search("tea"))).toHaveLength(2);
  await clock.advance(0.6 * DAY_MS);
  await as("clerk", (memory) => memory.update("kept", (value) => value));
  await clock.advance(0.6 * DAY_MS);

  const seen = await as("clerk", async (memory) => [
    await memory.search("tea"),
    await memory.history("old"),
    await memory.get("old"),
  ]);
  expect(seen).toMatchObject([[{ key: "kept" }], [], null]);
  await as("clerk", (memory) => memory.set("old", "new"));
  expect(await acme.history("old")).toMatchObject([{ value: "new" }]);
});

test("any text is a key", async () => {
  const { as } = await withMemory();
  const keys = ["__proto__", "a b:c", "{x}", "born", "🍵"];
  const values = await as("clerk", async (memory) => {
    for (const key of keys) await memory.set(key, key);
    return Promise.all(keys.map(async (key) => (await memory.get(key)).value));
  });
  expect(values).toEqual(keys);
});

describe("a schema", () => {
  const schema = z.object({ cups: z.number().transform((cups) => cups * 2), kind: z.string().default("green") });

  test("is applied once to what a run or the client writes", async () => {
    const { as, acme } = await withMemory({ schema });
    await acme.set("theirs", { cups: 1 });
    const values = await as("clerk", async (memory) => {
      await memory.set("own", { cups: 1 });
      return [(await memory.get("own")).value, (await memory.get("theirs")).value];
    });
    expect(values).toEqual([
      { cups: 2, kind: "green" },
      { cups: 2, kind: "green" },
    ]);
  });

  test("refuses a wrong value from either, as does the limit of size", async () => {
    const { as, acme } = await withMemory({ schema });
    const codes = await as("clerk", (memory) =>
      Promise.all(
        [
          memory.set("a", { cups: "1" }),
          memory.update("a", () => 7),
          memory.set("a", { cups: 1, kind: "x".repeat(70_000) }),
          memory.get(""),
        ].map(codeOf),
      ),
    );
    expect(codes).toEqual(["invalid_value", "invalid_value", "payload_too_large", "invalid_option"]);
    expect(await codeOf(acme.set("a", { cups: "1" }))).toBe("invalid_value");
    expect(await acme.list()).toEqual([]);
  });
});

describe("a scope", () => {
  const byUser = ({ context }) => context.user;
  const write = (memory) => memory.set("tea", "secret");
  const look = async (memory) =>
    [await memory.get("tea"), ...(await memory.search("secret")), ...(await memory.history("tea"))].filter(Boolean)
      .length;

  test.for([
    ["tenant", { tenant: "acme" }, [{ tenant: "Acme" }, { tenant: "acme " }]],
    [
      "thread",
      { tenant: "acme", thread: "t" },
      [{ tenant: "acme", thread: "u" }, { tenant: "beta", thread: "t" }, { thread: "t" }],
    ],
    [
      byUser,
      { tenant: "acme", context: { user: "u" } },
      [
        { tenant: "acme", context: { user: "v" } },
        { tenant: "beta", context: { user: "u" } },
        { context: { user: "u" } },
      ],
    ],
  ])("of %s keeps others out", async ([scope, own, others]) => {
    const { as } = await withMemory({ scope });
    await as("clerk", write, own);
    expect(await as("boss", look, own)).toBe(3);
    for (const other of others) expect(await as("boss", look, other)).toBe(0);
  });

  test("of the fleet is shared", async () => {
    const { as } = await withMemory({ scope: "fleet" });
    await as("clerk", write);
    expect([await as("boss", look, { tenant: "beta" }), await as("boss", look, {})]).toEqual([3, 3]);
  });

  test.for([
    ["tenant", {}],
    ["thread", { tenant: "acme" }],
    [byUser, { tenant: "acme" }],
    [byUser, { tenant: "acme", context: {} }],
    [byUser, { tenant: "acme", context: { user: "" } }],
    [byUser, { tenant: "acme", context: { user: {} } }],
    [({ context }) => `user:${context.user}`, { context: {} }],
    [async () => "late", {}],
  ])("that comes to nothing throws: %s, %j", async ([scope, start]) => {
    const { as } = await withMemory({ scope });
    expect(await as("clerk", (memory) => Promise.all([write(memory), look(memory)].map(codeOf)), start)).toEqual([
      "no_scope",
      "no_scope",
    ]);
  });

  test("must be named exactly by the client", async () => {
    const { as, client } = await withMemory({ scope: byUser });
    await as("clerk", write, { tenant: "acme", context: { user: "u" } });
    expect(await client.memory("notes", { tenant: "acme", scope: "u" }).list()).toHaveLength(1);
    const lists = [
      client.memory("notes", { tenant: "acme" }),
      client.memory("notes", { scope: "u", thread: "t" }),
      client.memory("constructor"),
    ];
    expect(await Promise.all(lists.map((memory) => codeOf(memory.list())))).toEqual([
      "no_scope",
      "no_scope",
      "unknown_memory",
    ]);
  });

  test("of a thread goes with the thread", async () => {
    const { as, client } = await withMemory({ scope: "thread" });
    const start = { tenant: "acme", thread: "t" };
    await as("clerk", write, start);
    expect(await as("clerk", look, start)).toBe(3);
    await client.thread("t", { tenant: "acme" }).delete();
    expect(await as("clerk", look, start)).toBe(0);
  });

  test("has to be stated, and cannot be widened by another definition", async () => {
    expect(() => defineMemory({ name: "notes" })).toThrow(/scope: state who shares it/);
    const { as, notes } = await withMemory();
    const wider = defineMemory({ name: "notes", scope: "fleet" });
    await as("clerk", (_, ctx) => write(ctx.memory(wider)));
    expect(await as("clerk", (_, ctx) => look(ctx.memory(wider)), { tenant: "beta" })).toBe(0);
    const agents = [notes, wider].map((memory, index) =>
      defineAgent({ role: `r${index}`, memory: [memory], run() {} }),
    );
    expect(() => defineFleet({ name: "f", agents })).toThrow(/Two memories are named "notes"/);
  });
});

test("an agent has only the access that it lists", async () => {
  const notes = defineMemory({ name: "notes", scope: "fleet" });
  const run = (ctx) => {
    const memory = ctx.memory(notes);
    return Promise.all(
      [memory.get("a"), memory.search("a"), memory.set("a", 1), memory.update("a", () => 1), memory.delete("a")].map(
        codeOf,
      ),
    );
  };
  const writer = defineAgent({ role: "writer", memory: [notes], run });
  const reader = defineAgent({ ...writer, role: "reader", memory: { read: [notes] } });
  const { client } = await launch([reader, defineAgent({ role: "stranger", run })]);
  expect(reader.tools.map(({ name }) => name)).toEqual(["recall_notes"]);
  expect(await outputOf(client.start("reader", null))).toEqual([
    "not refused",
    "not refused",
    ...Array(3).fill("not_allowed"),
  ]);
  expect(await outputOf(client.start("stranger", null))).toEqual(Array(5).fill("not_allowed"));
});
