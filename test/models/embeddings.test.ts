import { recordRun, startReplay } from "@purser/control";
import { pino } from "pino";
import { defineAgent } from "purser";
import { describe, expect } from "vitest";
import { shell } from "../cli/helpers.js";
import { vectorOf } from "../simulators/index.js";
import { EMBEDDERS, embedderAt } from "../simulators/models.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { type Rig, test } from "../support/rig.js";
import { ask, words } from "./helpers.js";

const OPENAI = "v4 openai text-embedding-3-small";
const HEAD = 8;

/** It answers with each vector's length and its first numbers. */
const agent = defineAgent({
  role: "agent",
  async run(ctx, { texts, waits }) {
    const vectors = await ctx.embed(texts, { model: "main" });
    if (waits) await ctx.waitFor("go");
    return vectors.map((vector) => [vector.length, ...vector.slice(0, HEAD)]);
  },
});

const serve = (rig: Rig, name: string, entry = {}, settings = {}) => {
  const price = name.includes("compatible") ? { input: 0 } : undefined;
  const main = { model: embedderAt(rig.provider.url, name), price, ...entry };
  return rig.localWorker([agent], { ...settings, models: { main } });
};
const embed = (rig: Rig, texts: string[], budget = { usd: 1 }) => ask(rig, { texts }, { budget });
const numbered = (count: number) => Array.from({ length: count }, (_, at) => `Text ${at}, 日本語 🙂`);
const sizes = ({ provider }: Rig) => provider.embeddings.map(({ texts }) => texts.length);

describe.for(EMBEDDERS)("%s", (name) => {
  test("vectors keep their order through batches, and the ledger is never under the bill", async ({ rig }) => {
    await serve(rig, name);
    const isTitan = name.includes("titan");
    const texts = numbered(isTitan ? 3 : 65);
    const { output, error, budget } = await embed(rig, texts);
    const { bill, embeddings } = rig.provider;
    expect(error).toBeUndefined();
    expect(output).toEqual(texts.map((text) => [embeddings[0].dimensions, ...vectorOf(text, HEAD)]));
    expect(sizes(rig)).toEqual(isTitan ? [1, 1, 1] : [32, 32, 1]);
    expect(budget.usd.spent).toBeGreaterThanOrEqual(bill.usd - 1e-15);
    if (name.includes("google")) {
      expect(budget.tokens.spent).toBeGreaterThan(bill.tokens);
      expect(budget.tokens.estimated).toBe(budget.tokens.spent);
      expect(budget.usd.spent / budget.tokens.spent).toBeCloseTo(bill.usd / bill.tokens, 12);
    } else {
      expect(budget.tokens).toMatchObject({ spent: bill.tokens, estimated: 0 });
      expect(budget.usd.spent).toBeCloseTo(bill.usd, 12);
    }
  });

  test("a rate limit uses no attempt, a 5xx is tried again, and a 400 is not; none is paid for", async ({ rig }) => {
    await serve(rig, name, { retry: { attempts: 2 } });
    const limited = { status: 429, headers: { "retry-after": "0" } };
    rig.provider.respondToEmbedding = (_, number) => [limited, { status: 500 }, {}][number - 1] ?? { status: 400 };
    const [cured, refused] = [await embed(rig, ["Hello"]), await embed(rig, ["Hello"])];
    expect(cured.stopReason).toBe("done");
    expect(cured.budget.tokens.spent).toBe(name.includes("google") ? 13 : rig.provider.bill.tokens);
    expect(refused).toMatchObject({ error: { code: "model_failed" }, budget: { tokens: { spent: 0 } } });
    expect(sizes(rig)).toHaveLength(4);
  });
});

test.for(["text-embedding-3-large", "text-embedding-ada-002"])("%s has the catalogue's price", async (id, { rig }) => {
  await serve(rig, `v3 openai ${id}`);
  const { stopReason, budget } = await embed(rig, numbered(32));
  expect([stopReason, budget.usd.spent]).toEqual(["done", expect.closeTo(rig.provider.bill.usd, 12)]);
});

test("nothing is sent for too small a budget, an unknown price under dollars, an empty text or no texts", async ({
  rig,
}) => {
  await serve(rig, "v4 compatible local-embedder", { price: undefined });
  expect(await embed(rig, [words(100)], { tokens: 99 })).toMatchObject({ stopReason: "budget_exhausted" });
  expect((await embed(rig, ["Hello"])).error.code).toBe("unpriced_model");
  expect((await embed(rig, ["Hello", ""], { tokens: 99 })).error.code).toBe("invalid_input");
  expect((await embed(rig, [], { tokens: 99 })).output).toEqual([]);
  expect(sizes(rig)).toEqual([]);
});

test("too few dollars send nothing", async ({ rig }) => {
  await serve(rig, OPENAI);
  const { error } = await embed(rig, [words(1_000)], { usd: 0.000_019 });
  expect([error.dimension, sizes(rig)]).toEqual(["usd", []]);
});

test("an entry may lower the batch size and the dimensions", async ({ rig }) => {
  await serve(rig, OPENAI, { maxEmbeddingsPerCall: 10, providerOptions: { openai: { dimensions: 16 } } });
  expect((await embed(rig, numbered(21))).output[20][0]).toBe(16);
  expect(sizes(rig)).toEqual([10, 10, 1]);
});

test("long texts stay under a request's limit of tokens, and one that is too long fails once, with a remedy", async ({
  rig,
}) => {
  await serve(rig, OPENAI);
  expect((await embed(rig, Array(40).fill(words(8_000)), { usd: 1 })).output).toHaveLength(40);
  const { error, budget } = await embed(rig, [words(8_193)]);
  expect([error.message, budget.tokens.spent]).toEqual([expect.stringMatching(/8192 tokens.*shorter texts/), 0]);
  expect(rig.provider.refusals).toHaveLength(1);
});

test.for([429, 503])("after a %i, the next try waits as long as retry-after says", async (status, { rig }) => {
  await serve(rig, OPENAI);
  const times = [];
  rig.provider.respondToEmbedding = (_, number) => {
    times.push(Date.now());
    return number === 1 ? { status, headers: { "retry-after": "1" } } : {};
  };
  expect((await embed(rig, ["Hello"])).stopReason).toBe("done");
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(990);
});

test("with no usage, or no reply in time, the hold is booked; a reply that lacks a vector is paid for", async ({
  rig,
}) => {
  await serve(rig, OPENAI, { retry: { attempts: 1 } }, { limits: { modelTimeoutMs: 1_000 } });
  const late = gate();
  rig.provider.respondToEmbedding = (_, number) =>
    [{ usage: null }, { vectors: [] }][number - 1] ?? late.opened.then(() => ({}));
  const estimated = { tokens: { spent: 13, estimated: 13 } };
  expect(await embed(rig, ["Hello"])).toMatchObject({ stopReason: "done", budget: estimated });
  expect(await embed(rig, ["Hello"])).toMatchObject({
    error: { code: "model_failed" },
    budget: { tokens: { spent: 2 } },
  });
  expect(await embed(rig, ["Hello"])).toMatchObject({ error: { code: "model_timeout" }, budget: estimated });
  late.open();
});

test("the model's kill switch holds the call until it is off", async ({ rig }) => {
  await serve(rig, OPENAI);
  const { purser } = shell({ PURSER_FLEET: rig.name });
  expect((await purser(["kill", "--model", "main"])).code).toBe(0);
  const run = await rig.client.start("agent", { texts: ["Hello"] });
  await eventually(() => run.status()).toMatchObject({ state: "paused" });
  expect(sizes(rig)).toEqual([]);
  await purser(["resume", "--model", "main"]);
  expect([(await run.result()).stopReason, sizes(rig)]).toEqual(["done", [1]]);
});

test("neither another worker nor a replay makes a call again", async ({ rig }) => {
  const stop = await serve(rig, OPENAI);
  const run = await rig.client.start("agent", { texts: numbered(3), waits: true });
  await rig.waiting(run, "agent");
  await stop();
  await serve(rig, OPENAI, { maxEmbeddingsPerCall: 1 });
  await run.emit("go");
  const { output } = await run.result();
  expect(output).toHaveLength(3);
  const replay = await startReplay(rig.store, await recordRun(rig.store, run.id));
  expect((await replay.result()).output).toEqual(output);
  expect(sizes(rig)).toEqual([3]);
});

test("no text is logged, even if the provider's error quotes it", async ({ rig }) => {
  const lines = [];
  await serve(rig, OPENAI, {}, { log: pino({ level: "trace" }, { write: (line) => lines.push(line) }) });
  rig.provider.respondToEmbedding = ({ texts }, number) =>
    [{ status: 500, text: texts[0] }, {}][number - 1] ?? { status: 400, text: texts[0] };
  expect([(await embed(rig, ["SECRET"])).stopReason, (await embed(rig, ["SECRET"])).stopReason]).toEqual([
    "done",
    "failed",
  ]);
  expect(lines.length).toBeGreaterThan(0);
  expect(lines.join()).not.toContain("SECRET");
});
