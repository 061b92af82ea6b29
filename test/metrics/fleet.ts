import { type Context, defineAgent, defineFleet, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { z } from "zod";

const { TEST_FLEET = "metrics", TEST_SERVICE_URL = "", TEST_SLOW_START } = process.env;

const askService = async (): Promise<unknown> => (await fetch(TEST_SERVICE_URL, { method: "POST", body: "{}" })).json();
if (TEST_SLOW_START) await askService();

const flaky = defineTool({
  name: "flaky",
  effect: "read",
  breaker: { failures: 1, cooldownMs: 600_000 },
  run: () => Promise.reject(new Error("down")),
});
const outside = defineTool({ name: "outside", effect: "read", run: askService });

const witness = defineAgent({ role: "witness", run: () => ({ conclusion: "yes" }) });

const acts: Record<string, (ctx: Context) => Promise<unknown>> = {
  generate: async (ctx) => (await ctx.generate({ model: "small", prompt: "a private prompt" })).text,
  fail: (ctx) => ctx.call(flaky, {}),
  ask: (ctx) => ctx.approval({ summary: "May I?" }),
  arbitrate: async (ctx) => (await ctx.arbitrate([await ctx.delegate(witness, null)] as never)).outcome,
};

const desk = defineAgent({
  role: "desk",
  input: z.string(),
  tools: [flaky],
  delegates: [witness],
  run: (ctx, act) => acts[act](ctx),
});
const single = defineAgent({ role: "single", concurrency: 1, tools: [outside], run: (ctx) => ctx.call(outside, {}) });
const cached = defineAgent({ role: "cached", reuse: { scope: "fleet", ttlMs: 60_000 }, run: () => 1 });

export default defineFleet({
  name: TEST_FLEET,
  agents: [desk, witness, single, cached],
  models: {
    small: {
      model: scriptedModel(() => ({ text: "ok", usage: { input: 40, output: 10, cacheRead: 30, cacheWrite: 4 } })),
      price: { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 },
    },
  },
  leaseMs: 3_000,
});
