import { defineAgent, defineFleet, defineTool, type Fleet } from "purser";
import { z } from "zod";

export const MEGABYTE = 1_000_000;

const page = defineTool({
  name: "page",
  effect: "read",
  input: z.object({ n: z.number() }),
  run: ({ n }) => `${n}`.padEnd(MEGABYTE, "x"),
});
const echo = defineAgent({ role: "echo", run: async (_, input) => input });

/** Leaves events and envelopes of a megabyte each. */
const loud = defineAgent({
  role: "loud",
  tools: [page],
  delegates: [echo],
  async run(ctx) {
    for (let n = 0; n < 12; n++) await ctx.delegate(echo, await ctx.call(page, { n }));
    return "y".repeat(2 * MEGABYTE);
  },
});

/** Waits for a person first, so that a stream is open before its output comes. */
const gated = defineAgent({
  role: "gated",
  delegates: [loud],
  run: (ctx) => ctx.approval({ summary: "Go?" }).then(() => ctx.delegate(loud, {})),
});

const row = z.object({ a: z.string(), b: z.string(), c: z.string(), d: z.string(), e: z.string() });
const rows = defineAgent({ role: "rows", input: z.array(row), run: async (_, input) => input.length });
const idle = defineAgent({ role: "idle", run: (ctx) => ctx.sleep(600_000) });

/** It has the default limits, so its values are as large as a user's may be. */
export const largeFleet = (name: string): Fleet => defineFleet({ name, agents: [loud, echo, gated, rows, idle] });
