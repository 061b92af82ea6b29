import { defineAgent, defineMemory, defineTool } from "purser";
import { scriptedModel } from "purser/testing";

const wire = defineTool({ name: "wire", approval: true, run: () => "sent" });
const broken = defineTool({ name: "broken", breaker: { failures: 5 }, run: () => Promise.reject(new Error("down")) });
const notes = defineMemory({ name: "notes", scope: "tenant" });
const child = defineAgent({ role: "child", run: (ctx, ref) => ctx.artifacts.get(ref, { end: 40 }) });

/** Puts its input through every kind of thing that a run stores. */
const lead = defineAgent({
  role: "lead",
  model: "small",
  tools: [broken],
  memory: [notes],
  delegates: [child],
  async run(ctx, text) {
    const said = await ctx.generate({ prompt: text });
    await ctx.board.append("said", text);
    await ctx.board.set("fact", text, { expectedVersion: 7 });
    await ctx.board.document("plan").edit([{ find: "", replace: text }]);
    await ctx.memory(notes).set("last", text);
    await ctx.call(broken, null).catch(() => {});
    return [said.text, await ctx.delegate(child, await ctx.artifacts.put(`${text} `.repeat(100)))];
  },
});

export const agents = [
  lead,
  child,
  defineAgent({ role: "echo", run: (_, input) => input }),
  defineAgent({ role: "chat", model: "small" }),
  defineAgent({ role: "cached", reuse: { scope: "tenant", ttlMs: 86_400_000 }, run: (_, input) => input }),
  defineAgent({ role: "payer", tools: [wire], run: (ctx) => ctx.call(wire, {}) }),
  defineAgent({ role: "waiter", run: (ctx) => ctx.waitFor("go") }),
];

export const models = {
  small: { model: scriptedModel(() => ({ text: "Hello there.", usage: { input: 3, output: 4 } })) },
};
