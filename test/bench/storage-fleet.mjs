import { defineAgent, defineFleet } from "purser";

const child = defineAgent({ role: "writer", run: (_, { text }) => text.toUpperCase() });

const lead = defineAgent({
  role: "lead",
  delegates: [child],
  async run(ctx, input) {
    await ctx.charge({ tokens: 1_200, usd: 0.004 });
    return ctx.delegate(child, input);
  },
});

export default defineFleet({ name: "bench", agents: [lead, child] });
