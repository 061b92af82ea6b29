import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { defineAgent, defineFleet, defineTool } from "purser";

const { TEST_FLEET, TEST_PROVIDER_URL } = process.env;

const look = defineTool({ name: "look", effect: "read", run: () => "SECRET result" });
const reader = defineAgent({ role: "reader", model: "m", instructions: "SECRET instructions", tools: [look] });
const echo = defineAgent({
  role: "echo",
  model: "m",
  async run(ctx) {
    await ctx.generate({ prompt: "SECRET warm-up" });
    await (await ctx.receive()).reply("pong");
  },
});
const lead = defineAgent({
  role: "lead",
  model: "m",
  delegates: [reader, echo],
  async run(ctx) {
    await ctx.generate({ prompt: "SECRET plan" });
    const child = await ctx.spawn(echo, null);
    await ctx.ask(child.id, "ping");
    await child.result();
    await ctx.approval({ summary: "Go on?" });
    return ctx.delegate(reader, "SECRET task");
  },
});

const trip = defineTool({ name: "trip", effect: "read", run: () => Promise.reject(new Error("SECRET error")) });
const faulty = defineAgent({ role: "faulty", tools: [trip], run: (ctx) => ctx.call(trip, "SECRET argument") });
const leaf = defineAgent({ role: "leaf", run: () => null });
const busy = defineAgent({
  role: "busy",
  delegates: [leaf],
  run: (ctx) => Promise.all(Array.from({ length: 130 }, () => ctx.delegate(leaf, null))),
});
const indexer = defineAgent({ role: "indexer", run: (ctx) => ctx.embed(["SECRET text"], { model: "e" }) });

const provider = createOpenAICompatible({ name: "mock", baseURL: TEST_PROVIDER_URL, includeUsage: true });
export default defineFleet({
  name: TEST_FLEET,
  agents: [lead, reader, echo, faulty, busy, leaf, indexer],
  models: {
    m: { model: provider("small") },
    e: { model: provider.embeddingModel("local-embedder"), price: { input: 1 } },
  },
});
