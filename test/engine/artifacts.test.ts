import { defineAgent, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { codeOf, launch, runOnce } from "../support/in-process.js";
import { test } from "../support/rig.js";
import { countKeys, keysLike } from "../support/shards.js";

const CHUNK = 256 * 1024;
const text = `${"é".repeat(CHUNK - 1)}😀\ud800${"z".repeat(CHUNK)}end`;
const bytes = Uint8Array.from({ length: CHUNK * 2 }, (_, index) => index % 251);
const ranges = [
  {},
  { start: 5, end: 9 },
  { start: CHUNK - 2, end: CHUNK + 2 },
  { start: CHUNK * 2 },
  { start: 1e9 },
  { start: CHUNK + 5, end: 3 },
];

test.for([
  ["text", text],
  ["bytes", bytes],
  ["nothing", ""],
] as const)("%s comes back by any range", async ([, content], { rig }) => {
  const { artifacts } = rig.client;
  const ref = await artifacts.put(content);

  expect(await artifacts.put(content)).toBe(ref);
  for (const range of ranges) {
    const [got, wanted] = [await artifacts.get(ref, range), content.slice(range.start, range.end)];
    expect(typeof got === "string" ? got === wanted : Buffer.compare(got, wanted) === 0).toBe(true);
  }
});

test("the client, a tool and an agent share artifacts, and no journal holds the content", async ({ rig }) => {
  const shout = defineTool({
    name: "shout",
    run: async (ref, { artifacts }) => artifacts.put((await artifacts.get(ref)).toUpperCase()),
  });
  const run = async (ctx, ref) => {
    const loud = await ctx.artifacts.get(await ctx.call(shout, ref), { start: 1 });
    await ctx.sleep(1);
    return ctx.artifacts.put(`${loud}!`);
  };
  await rig.localWorker([defineAgent({ role: "lead", tools: [shout], run })]);
  const started = await rig.client.start("lead", await rig.client.artifacts.put("xsecret"));

  expect(await rig.client.artifacts.get((await started.result()).output)).toBe("SECRET!");
  const { redis, prefix } = await rig.store.shardOf(started.id);
  const journal = await redis.lrange(`${prefix}run:${started.id}:journal:0`, 0, -1);
  expect(journal.join()).toMatch(/^(?!.*SECRET).*"outcome"/);
});

test("a ref opens nothing of another tenant's, and bad input is refused", async () => {
  const lead = defineAgent({ role: "lead", run: (ctx, ref) => codeOf(ctx.artifacts.get(ref)) });
  const { client } = await launch([lead], { limits: { artifactBytes: 10 } });
  const ref = await client.artifacts.put("mine", { tenant: "a" });
  const readAs = async (tenant) => (await (await client.start("lead", ref, { tenant })).result()).output;

  expect(await Promise.all(["a", "b", undefined].map(readAs))).toEqual([
    "not refused",
    "unknown_artifact",
    "unknown_artifact",
  ]);
  const { put, get } = client.artifacts;
  expect(await Promise.all([put("éééééé"), put({}), get("x"), get(ref, { start: -1 })].map(codeOf))).toEqual([
    "artifact_too_large",
    "invalid_input",
    "unknown_artifact",
    "invalid_option",
  ]);
});

test("an artifact goes with the last run that used it, and a client's in its own time", async ({ rig }) => {
  const run = async (ctx, { ref, waits }) => {
    await (ref ? ctx.artifacts.get(ref) : ctx.artifacts.put("made"));
    if (waits) await ctx.receive();
  };
  await rig.localWorker([defineAgent({ role: "lead", run })], { retentionMs: 1_000, limits: { runTimeoutMs: 60_000 } });
  await rig.local("supervisor");
  const count = async () => new Set(await keysLike(rig.store, "artifact:*")).size;
  const [ref] = await Promise.all(["read", "unread"].map((content) => rig.client.artifacts.put(content)));
  const inputs = [{}, { waits: true }, { ref, waits: true }];
  const [first, ...others] = await Promise.all(
    inputs.map((input) => rig.client.start("lead", input, { timeoutMs: 1e9 })),
  );
  await Promise.all([first.result(), ...others.map((other) => rig.waiting(other, "lead"))]);
  expect(await count()).toBe(3);

  await rig.advanceClock(62_000);
  await eventually(() => countKeys(rig.store, "artifacts")).toBe(0);
  expect([await codeOf(first.status()), await count()]).toEqual(["unknown_run", 2]);
  await Promise.all(others.map((other) => other.cancel()));
  await rig.advanceClock(2_000);
  await eventually(count).toBe(0);
});

test.for(["tool", "child"])(
  "a %s's long output reaches a model as its beginning, and the rest can be read",
  async (source) => {
    const long = `${"a".repeat(7_999)}😀${"b".repeat(15_997)}😀${"c".repeat(20_000)}`;
    const pieces = [];
    let ref: string;
    const model = scriptedModel(({ messages }) => {
      if (messages.length === 1) return { toolCalls: [{ name: source, args: { task: "Go." } }] };
      const { result } = messages.at(-1).content[0];
      ref ??= result.ref;
      pieces.push(result.beginning ?? result.text);
      return result.next === null
        ? { text: "Read." }
        : { toolCalls: [{ name: "read_artifact", args: { ref, start: result.next } }] };
    });
    const child = defineAgent({ role: "child", run: () => long });
    const lead = defineAgent({
      role: "lead",
      model: "m",
      tools: [defineTool({ name: "tool", run: () => long })],
      delegates: [child],
    });

    expect((await runOnce([lead, child], { models: { m: { model } } })).output).toBe("Read.");
    expect(pieces.join("") === long).toBe(true);
    expect(pieces.map((piece) => piece.isWellFormed() && piece.length)).toEqual([7_999, 15_999, 16_000, 4_002]);
  },
);

test("16,000 characters are shown whole", async () => {
  const model = scriptedModel([{ toolCalls: [{ name: "tool" }] }, { text: "Read." }]);
  const tools = [defineTool({ name: "tool", run: () => "a".repeat(16_000) })];
  await runOnce([defineAgent({ role: "lead", model: "m", tools })], { models: { m: { model } } });
  expect(model.calls[1].messages.at(-1).content[0].result).toHaveLength(16_000);
});
