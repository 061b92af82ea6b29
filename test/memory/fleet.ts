import { defineAgent, defineFleet, defineMemory } from "purser";
import { z } from "zod";

const tally = defineMemory({ name: "tally", scope: "tenant", schema: z.number() });

const counter = defineAgent({
  role: "counter",
  memory: [tally],
  concurrency: 5,
  async run(ctx) {
    const values: number[] = [];
    while (values.length < 50) values.push((await ctx.memory(tally).update("count", (count = 0) => count + 1)).value);
    return values;
  },
});

export default defineFleet({ name: process.env.TEST_FLEET as string, agents: [counter] });
