import { APICallError } from "@ai-sdk/provider";
import { Space } from "@purser/store/memory/space";
import { defineAgent, defineTool } from "purser";
import { scriptedEmbedder, scriptedModel } from "purser/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { launch } from "../support/in-process.js";
import { test as onRig } from "../support/rig.js";
import { outputOf } from "../support/team.js";

const HOUR_MS = 3_600_000;
/** Of 160 repeats. After 20 hits one in ten is checked, so chance alone passes this once in 40,000 times. With no bound there are about 146. */
const MOST_HITS = 120;
const acme = { tenant: "acme" };
const reuse = { scope: "tenant", ttlMs: HOUR_MS };
const output = z.object({ topic: z.string() });
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const outage = () =>
  new APICallError({ message: "down", url: "http://127.0.0.1", requestBodyValues: {}, statusCode: 503 });

async function desk(settings, { others = [], ...fleet } = {}) {
  const launched = await launch([defineAgent({ role: "desk", output, reuse, ...settings }), ...others], fleet);
  const begin = (input = "Lost card", start = acme) => launched.client.start("desk", input, start);
  return { ...launched, begin, ask: async (...args) => (await begin(...args)).result() };
}

test("a fleet's cache does not pass on what a tool read for one tenant", async () => {
  const plan = defineTool({ name: "plan", effect: "read", run: (_, { tenant }) => `${tenant}'s secret` });
  const { ask } = await desk({
    tools: [plan],
    reuse: { ...reuse, scope: "fleet", allowReads: true },
    run: async (ctx) => ({ topic: await ctx.call(plan, {}) }),
  });
  await ask();
  expect((await ask("Lost card", { tenant: "beta" })).output).toEqual({ topic: "beta's secret" });
});

test("nor what a delegate's prompt said for one tenant", async () => {
  const model = scriptedModel((request) => ({ text: JSON.stringify(request).includes("acme") ? "acme" : "beta" }));
  const writer = defineAgent({ role: "writer", model: "m", instructions: (_, { tenant }) => `Sign as ${tenant}.` });
  const { ask } = await desk(
    {
      delegates: [writer],
      reuse: { ...reuse, scope: "fleet" },
      run: async (ctx) => ({ topic: await ctx.delegate(writer, "Sign") }),
    },
    { others: [writer], models: { m: { model } } },
  );
  await ask();
  expect((await ask("Lost card", { tenant: "beta" })).output).toEqual({ topic: "beta" });
});

test("an answer made without a model that failed is not kept", async () => {
  let isDown = true;
  const model = scriptedModel(() => (isDown ? Promise.reject(outage()) : { text: "cards" }));
  const topicOf = (ctx) => ctx.generate({ prompt: "Topic?" }).then(({ text }) => text);
  const { ask } = await desk(
    { model: "m", run: async (ctx) => ({ topic: await topicOf(ctx).catch(() => "unknown") }) },
    { models: { m: { model, retry: { attempts: 1 } } } },
  );
  expect((await ask()).output).toEqual({ topic: "unknown" });
  isDown = false;
  expect((await ask()).output).toEqual({ topic: "cards" });
});

test("an answer that its caller refused is not given again", async () => {
  let calls = 0;
  const model = scriptedModel(() => ({ text: JSON.stringify({ topic: ++calls === 1 ? "bad" : "good" }) }));
  const acceptance = [{ name: "is good", run: ({ topic }) => topic === "good" }];
  const lead = defineAgent({
    role: "lead",
    delegates: ["desk"],
    run: (ctx) => ctx.delegate("desk", "Lost card", { acceptance }),
  });
  const { client, ask } = await desk({ model: "m" }, { others: [lead], models: { m: { model } } });
  expect(await outputOf(client.start("lead", null, acme))).toEqual({ topic: "good" });
  expect((await ask()).output).toEqual({ topic: "good" });
});

test("a check whose run fails counts against the old answer", async () => {
  let isClosed = false;
  const { ask, client } = await desk({
    run: () => (isClosed ? Promise.reject(new Error("closed")) : { topic: "open" }),
  });
  await ask();
  isClosed = true;
  const results = [];
  for (let batch = 0; batch < 8; batch++) results.push(...(await times(20, () => ask())));
  const wrong = results.filter(({ reused }) => reused).length;
  expect(wrong, JSON.stringify(await client.reuse())).toBeLessThanOrEqual(MOST_HITS);
});

test("checks of the same input that are still running hold hits back", async () => {
  let hasChanged = false;
  const { ask, begin } = await desk({
    run: async (ctx) => (hasChanged ? ctx.sleep(HOUR_MS / 2).then(() => ({ topic: "new" })) : { topic: "old" }),
  });
  await ask();
  hasChanged = true;
  const runs = await times(160, () => begin());
  const states = () => Promise.all(runs.map(async (run) => (await run.status()).agents[0]?.state));
  await eventually(async () => (await states()).filter((state) => ["due", "running"].includes(state))).toEqual([]);
  const ended = (await Promise.all(runs.map((run) => run.status()))).filter(({ endedAt }) => endedAt);
  expect(ended.length).toBeLessThanOrEqual(MOST_HITS);
});

onRig("requests that all saw an unchecked hit to spare get no more of them than there are", async ({ rig }) => {
  await rig.localWorker([defineAgent({ role: "desk", output, reuse, run: () => ({ topic: "cards" }) })]);
  const ask = async () => (await rig.client.start("desk", "Lost card", acme)).result();
  await ask();
  await times(19, () => ask());
  const [allHaveRead, unchecked, { ask: send }] = [gate(), [], Space.prototype];
  let readers = 0;
  vi.spyOn(Space.prototype, "ask").mockImplementation(async function (transition, args, how) {
    if (!args.mostRepeats) return send.call(this, transition, args, how);
    if (++readers === 4) allHaveRead.open();
    await allHaveRead.opened;
    const reply = await send.call(this, transition, args, how);
    unchecked.push(reply.isBooked);
    return reply;
  });
  const results = await times(4, () => ask());

  expect(unchecked.sort()).toEqual([false, false, false, true]);
  expect(results.map(({ output }) => output.topic)).toEqual(Array(4).fill("cards"));
});

test("a run does not wait for the breaker of its cache's embedder", async () => {
  const embedder = scriptedEmbedder(() => Promise.reject(outage()));
  const { ask, begin } = await desk(
    { reuse: { ...reuse, embedder: "embed" }, run: () => ({ topic: "cards" }) },
    { models: { embed: { model: embedder, retry: { attempts: 1 } } } },
  );
  for (let number = 0; number < 5; number++) await ask(`Question ${number}`);
  const run = await begin("One more");
  expect(await outputOf(run)).toEqual({ topic: "cards" });
});

describe("after a deploy", () => {
  const saying = (text) => ({ m: { model: { ...scriptedModel(() => ({ text })), modelId: text } } });
  const ask = (rig) => outputOf(rig.client.start("desk", "Hi", acme));

  onRig("a run that spans it does not keep the old model's answer for the new", async ({ rig }) => {
    const agent = defineAgent({
      role: "desk",
      model: "m",
      reuse,
      async run(ctx) {
        const { text } = await ctx.generate({ prompt: "Who are you?" });
        if (text === "old") await ctx.sleep(60_000);
        return { text };
      },
    });
    await rig.local("supervisor");
    const stop = await rig.localWorker([agent], { models: saying("old") });
    const run = await rig.client.start("desk", "Hi", acme);
    await rig.waiting(run, "desk");
    await stop();
    await rig.localWorker([agent], { models: saying("new") });
    await rig.advanceClock(60_000);
    expect(await outputOf(run)).toEqual({ text: "old" });
    expect(await ask(rig)).toEqual({ text: "new" });
  });

  onRig("a shorter ttlMs holds for the answers that are there", async ({ rig }) => {
    const agent = (ttlMs) => defineAgent({ role: "desk", reuse: { ...reuse, ttlMs }, run: () => 1 });
    const stop = await rig.localWorker([agent(24 * HOUR_MS)]);
    await ask(rig);
    await stop();
    await rig.localWorker([agent(60_000)]);
    await rig.moveClock(HOUR_MS);
    expect(await (await rig.client.start("desk", "Hi", acme)).result()).not.toHaveProperty("reused");
  });
});
