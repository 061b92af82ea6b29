import { defineAgent, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { collect } from "../support/eventually.js";
import { launch, runOnce } from "../support/in-process.js";
import { type Rig, test } from "../support/rig.js";

const WINDOW = 6_000;
const page = defineTool({ name: "page", effect: "read", run: ({ n }) => `page ${n} `.padEnd(1_000, "x") });
const isSummary = ({ system }) => system?.startsWith("You are given the record");
const idsOf = (message, type) => [message?.content].flat().flatMap((part) => (part?.type === type ? part.id : []));

/** Refuses what a provider would: a request over its window, or a tool call apart from its result. */
function strictModel(script) {
  return scriptedModel((request) => {
    const refuse = (message) => Promise.reject(Object.assign(new Error(message), { statusCode: 400 }));
    const { messages } = request;
    for (let index = 0; index <= messages.length; index++) {
      const [calls, results] = [idsOf(messages[index - 1], "tool_call"), idsOf(messages[index], "tool_result")];
      if (calls.join() !== results.join()) return refuse("unpaired");
    }
    if (JSON.stringify(request).length / 4 > WINDOW) return refuse("prompt is too long");
    return isSummary(request) ? { text: "So far: pages." } : script(request);
  });
}

function reading(rounds, last = { text: "Done." }) {
  let round = 0;
  return strictModel(() =>
    ++round > rounds
      ? last
      : {
          toolCalls: [0, 1].map((half) => ({
            name: "page",
            args: { n: round * 2 + half, why: "y".repeat((round % 4) * 300) },
          })),
        },
  );
}

const reader = defineAgent({ role: "reader", model: "m", tools: [page] });

test.for([
  ["as it nears the window", WINDOW],
  ["when the provider refuses it", undefined],
] as const)("a conversation is compacted %s", async ([, contextTokens], { rig }) => {
  const model = reading(25);
  await rig.localWorker([reader], { models: { m: { model, contextTokens, maxOutputTokens: 200 } } });
  const run = await rig.client.start("reader", "Read the book.");
  expect((await run.result()).output).toBe("Done.");

  const events = await collect(run.events());
  const compactions = events.filter(({ type }) => type === "compaction");
  const lines = (await rig.ledger(run)).filter(({ kind }) => kind === "model");
  const summaries = model.calls.filter(isSummary);
  expect(compactions.length).toBeGreaterThan(1);
  expect(lines.filter(({ usage }) => usage)).toHaveLength(26 + summaries.length);
  expect(lines.filter(({ usage }) => !usage)).toHaveLength(contextTokens ? 0 : compactions.length);
  expect(events.filter(({ type }) => type === "text").map(({ text }) => text)).toEqual(["Done."]);
  expect(await rig.client.artifacts.get(compactions[0].ref)).toMatch(/Read the book.*page 2 x/s);
  expect(
    model.calls
      .at(-1)
      .messages.slice(0, 2)
      .map(({ content }) => content),
  ).toEqual([expect.stringMatching(`${compactions.at(-1).ref}.*\\n<tool_data>\\nSo far: pages.`), "Read the book."]);
});

test("a replay uses the recorded summary, and a successor gets the compacted conversation", async () => {
  let round = 0;
  const model = strictModel(({ tools }) => {
    if (tools.length === 0) return { text: "Taken over." };
    return {
      toolCalls: [++round > 25 ? { name: "handoff_to_closer" } : { name: "pager", args: { task: `${round}` } }],
    };
  });
  const pager = defineAgent({ role: "pager", run: (_, task) => task.padEnd(1_500, "x") });
  const closer = defineAgent({ role: "closer", model: "m" });
  const lead = defineAgent({ role: "lead", model: "m", delegates: [pager], handoffs: [closer] });
  const result = await runOnce([lead, pager, closer], {
    models: { m: { model, contextTokens: WINDOW, maxOutputTokens: 200 } },
  });

  expect(result.output).toBe("Taken over.");
  const records = model.calls.filter(isSummary).map(({ messages }) => messages[0].content);
  expect(new Set(records).size).toBe(records.length);
  expect(model.calls.at(-1).messages.slice(0, -2)).toEqual(model.calls.at(-2).messages);
});

test("a thread keeps its compaction for later runs, and all of its messages for people", async () => {
  const model = strictModel(() => ({ text: "Noted." }));
  const { client } = await launch([defineAgent({ role: "chat", model: "m" })], {
    models: { m: { model, contextTokens: WINDOW, maxOutputTokens: 200 } },
  });
  for (let turn = 0; turn < 10; turn++) {
    const run = await client.start("chat", `turn ${turn} `.padEnd(2_000, "x"), { thread: "t" });
    expect((await run.result()).output).toBe("Noted.");
  }

  const summarised = model.calls.filter(isSummary).map(({ messages }) => messages[0].content);
  expect(summarised.join().match(/turn 0/g)).toHaveLength(1);
  expect(await client.thread("t").messages()).toHaveLength(20);
});

test("one message that cannot fit fails, and says why", async () => {
  const result = await runOnce([reader], { input: "x".repeat(WINDOW * 5), models: { m: { model: reading(0) } } });
  expect(result.error).toEqual({ code: "context_overflow", message: expect.stringContaining("prompt is too long") });
});

async function bytesOf({
  store: {
    home: { redis, prefix },
  },
}: Rig): Promise<number> {
  const keys = (await redis.keys(`${prefix}*`)).filter((key) => !key.includes(":bull:"));
  const sizes = await Promise.all(keys.map((key) => redis.memory("USAGE", key, "SAMPLES", 0)));
  return sizes.reduce((sum, size) => sum + size, 0);
}

test.for([
  ["tool", { name: "page" }],
  ["fork", { name: "scout" }],
] as const)(
  "100 %s rounds on a large context store bytes in proportion to the conversation",
  async ([, { name }], { rig }) => {
    const model = scriptedModel(({ messages }) => {
      const usage = { input: 1, output: 1 };
      if (String(messages.at(-1).content).startsWith("You are now a fork"))
        return { text: `${messages.length}`.padEnd(1_000, "x"), usage };
      const n = (messages.length - 1) / 2;
      return n === 100 ? { text: "Done.", usage } : { toolCalls: [{ name, args: { n, task: `${n}` } }], usage };
    });
    const scout = defineAgent({ role: "scout", model: "m" });
    const lead = defineAgent({ ...reader, delegates: [scout], contracts: { scout: { fork: true } }, maxRounds: 101 });
    await rig.localWorker([lead, scout], { models: { m: { model } }, cache: true });
    const run = await rig.client.start("reader", "x".repeat(200_000), { thread: "t" });
    expect((await run.result()).output).toBe("Done.");

    // The requests come to 80 times the conversation, or more. Their record adds it once.
    expect((await bytesOf(rig)) / JSON.stringify(model.calls.at(-1).messages).length).toBeLessThan(7);
  },
);
