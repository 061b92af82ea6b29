import { defineAgent, defineFleet, defineTool } from "purser";
import { scriptedModel } from "purser/testing";

const leaf = defineAgent({
  role: "leaf",
  concurrency: 200,
  run: (ctx, page) => ctx.charge({ tokens: 10 }).then(() => page),
});

const fanOut = (role, child) =>
  defineAgent({
    role,
    delegates: [child],
    async run(ctx, width) {
      return (await Promise.all(Array.from({ length: width }, () => ctx.delegate(child, width - 1)))).length;
    },
  });

// Each is about 1 MB as JSON.
const VALUES = {
  words: () => "the quick brown fox ".repeat(50_000),
  letters: () => "x".repeat(1_000_000),
  emoji: () => "👍🏽é😀 ".repeat(66_000),
  lines: () => "a\n".repeat(333_000),
  numbers: () => Array.from({ length: 160_000 }, (_, index) => index),
};
const writer = defineAgent({ role: "writer", run: (_, shape) => VALUES[shape]() });

// Given 100, the lead starts 100 branches of 99 leaves each.
const branch = fanOut("branch", leaf);

// 500 rounds, each with a call of the model and one of a tool that returns 1 KB.
const read = defineTool({ name: "read", effect: "read", run: ({ page }) => `Page ${page}. `.padEnd(1_000, "Words. ") });
const reader = defineAgent({
  role: "reader",
  model: "m",
  tools: [read],
  maxRounds: 501,
  instructions: "Read. ".repeat(500),
});
const model = scriptedModel(({ messages: { length: page } }) =>
  page < 1_000 ? { toolCalls: [{ name: "read", args: { page } }] } : { text: "Done." },
);

export default defineFleet({
  name: "bench",
  agents: [fanOut("lead", branch), branch, leaf, writer, reader],
  models: { m: { model } },
});
