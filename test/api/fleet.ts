import { type Context, defineAgent, defineFleet, defineMemory, defineTool, type Fleet } from "purser";
import { scriptedModel } from "purser/testing";
import { z } from "zod";

const refund = defineTool({ name: "refund", approval: true, run: () => "refunded" });
const [flaky, shaky] = ["flaky", "shaky"].map((name) =>
  defineTool({ name, effect: "read", breaker: { failures: 1 }, run: () => Promise.reject(new Error("down")) }),
);

const acts = {
  context: async (ctx) => ctx.context,
  read: (ctx) => ctx.artifacts.get((ctx.context as { ref: string }).ref),
  refund: (ctx) => ctx.call(refund, { usd: 5 }),
  ask: (ctx) => Promise.all(Array.from({ length: 12 }, (_, n) => ctx.approval({ summary: `Question ${n}?` }))),
  fail: (ctx) => Promise.allSettled([ctx.call(flaky, {}), ctx.call(shaky, {})]).then(() => "tried"),
  overspend: (ctx) => ctx.partial("half").then(() => ctx.charge({ usd: 1 })),
  linger: (ctx) => ctx.sleep(600_000),
  async work(ctx) {
    for (const key of ["a", "b", "c"]) {
      await ctx.board.set(key, "first", { expectedVersion: 0 });
      await ctx.board.set(key, "second", { expectedVersion: 0 });
      await ctx.charge({ usd: 0.25 });
    }
    await ctx.board.append("ideas", "one");
    await ctx.board.report("progress", 1);
    await ctx.board.lease("lock");
    return ctx.delegate(chat, "Hello");
  },
} satisfies Record<string, (ctx: Context) => Promise<unknown>>;

const chat = defineAgent({ role: "chat", input: z.string(), model: "small-4.1", instructions: "Chat." });

const desk = defineAgent({
  role: "desk",
  description: "Does as it is told.",
  input: z.enum(Object.keys(acts)),
  tools: [refund, flaky, shaky],
  delegates: [chat],
  memory: [defineMemory({ name: "notes", scope: "tenant" })],
  run: (ctx, act) => acts[act](ctx),
});

export const LIMITS = { payloadBytes: 20_000, artifactBytes: 600_000 };
export const REPLY = "Héllo\n\ndata: not an event\r\nid: 9";

export function deskFleet(name: string): Fleet {
  const price = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return defineFleet({
    name,
    version: "7",
    agents: [desk, chat],
    models: { "small-4.1": { model: scriptedModel(() => ({ text: REPLY })), price } },
    limits: LIMITS,
    caps: { fleet: { day: { usd: 100 } }, eachTenant: { month: { usd: 10 } } },
  });
}
