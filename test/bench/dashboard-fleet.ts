import { defineAgent, defineFleet } from "purser";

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
export default defineFleet({ name: "bench", agents: [fanOut("lead", branch), branch, leaf, writer] });
