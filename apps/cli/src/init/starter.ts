// As text, since the package holds no TypeScript sources. Tests lint, type-check and run what is written.

const FLEET = `import { defineAgent, defineFleet, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { z } from "zod";

const HANDBOOK = {
  leave: "Everyone gets 25 days of leave a year.",
  expenses: "Claim expenses within 30 days, with a receipt.",
};

const search = defineTool({
  name: "search",
  description: "Find the handbook's passages on a topic: leave or expenses.",
  input: z.object({ query: z.string() }),
  effect: "read", // Safe to repeat after a crash.
  access: ["private-data"], // Read by the check command.
  run: ({ query }) =>
    Object.entries(HANDBOOK).flatMap(([topic, passage]) => (query.toLowerCase().includes(topic) ? [passage] : [])),
});

// A model drives this agent.
const reader = defineAgent({
  role: "reader",
  input: z.string(),
  model: "small",
  instructions: "Search the handbook, and answer from it in one sentence. If it has no answer, say so.",
  tools: [search],
});

// Code drives this one. Each question gets a reader, with a budget of its own.
const lead = defineAgent({
  role: "lead",
  input: z.object({ questions: z.array(z.string()) }),
  delegates: [reader],
  run: (ctx, { questions }) =>
    Promise.all(questions.map((question) => ctx.delegate(reader, question, { budget: { tokens: 20_000 } }))),
});

// Not a model: it searches for the question as asked, and repeats what it finds.
const standIn = scriptedModel(({ messages }) => {
  const last = messages.at(-1);
  if (last?.role !== "tool") return { toolCalls: [{ name: "search", args: { query: last?.content } }] };
  return { text: \`[scripted, no model] \${String(last.content[0]?.result) || "Nothing found."}\` };
});

export default defineFleet({
  name: "handbook",
  agents: [lead], // The reader comes with it, as its delegate.
  // To use a real model, install an AI SDK provider (npm install @ai-sdk/anthropic), set its key
  // (ANTHROPIC_API_KEY), delete standIn and write these lines. A known model needs no price.
  //   import { anthropic } from "@ai-sdk/anthropic";
  //   small: { model: anthropic("claude-haiku-4-5") },
  models: {
    small: { model: standIn, price: { input: 0, output: 0 } },
  },
});
`;

const TEST = `import assert from "node:assert/strict";
import { test } from "node:test";
import { scriptedModel, testFleet } from "purser/testing";
import fleet from "./fleet.js";

// Each test replaces the model, so none needs a key once the fleet has a real one.

test("the reader is shown the handbook's passage, and its answer comes back", async (t) => {
  const small = scriptedModel([{ toolCalls: [{ name: "search", args: { query: "leave" } }] }, { text: "25 days." }]);
  const { client, close } = await testFleet(fleet, { models: { small } });
  t.after(close);

  const run = await client.start("lead", { questions: ["How much leave do I get?"] });
  const result = await run.result();

  assert.equal(result.stopReason, "done");
  assert.deepEqual(result.output, ["25 days."]);
  assert.match(JSON.stringify(small.calls.at(-1)?.messages), /25 days of leave a year/);
});

test("a run that cannot afford a model call stops before making it", async (t) => {
  const small = scriptedModel([]);
  const { client, close } = await testFleet(fleet, { models: { small } });
  t.after(close);

  const run = await client.start("lead", { questions: ["How much leave do I get?"] }, { budget: { tokens: 10 } });

  assert.equal((await run.result()).stopReason, "budget_exhausted");
  assert.equal(small.calls.length, 0);
});
`;

const INPUT = `{ "questions": ["How much leave do I get?", "When are expenses due?"] }
`;

export const STARTER: Record<string, string> = { "fleet.ts": FLEET, "fleet.test.ts": TEST, "input.json": INPUT };
