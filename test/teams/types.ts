// Only compiled. Each expected error shows that a type is really checked.
import { type Agent, type Context, claimSchema, defineAgent, defineFleet } from "purser";
import type { Client } from "purser/client";
import { debate, graph, parallel, pipeline, refine, router, supervisor } from "purser/teams";
import { z } from "zod";

const count = defineAgent({ role: "count", input: z.string(), run: (_, text) => ({ words: text.length }) });
const double = defineAgent({ role: "double", input: z.number(), run: (_, value) => value * 2 });
const expert = defineAgent({ role: "expert", model: "small", output: claimSchema });
const role = "team";

export async function use(ctx: Context): Promise<void> {
  const line = pipeline({ role, members: [count, double], inputs: { double: ({ task }) => task.words } });
  (await ctx.delegate(line, "text")) satisfies number;
  // @ts-expect-error: the first stage takes text
  await ctx.delegate(line, 1);
  // @ts-expect-error: the second stage takes a number
  pipeline({ role, members: [count, double], inputs: { double: ({ task }) => task } });

  const total = parallel({
    role,
    members: [double],
    reduce: ({ results }) => results.reduce((sum, { output = 0 }) => sum + output, 0),
  });
  (await ctx.delegate(total, [1, 2])) satisfies number;
  // @ts-expect-error: the items are numbers
  await ctx.delegate(total, ["one"]);

  const asked = supervisor({
    role,
    members: [count],
    input: z.string(),
    plan: ({ input }) => [{ task: input.trim() }],
  });
  (await ctx.delegate(asked, "text"))[0]?.output?.words satisfies number | undefined;
  (await ctx.delegate(supervisor({ role, members: [count], reduce: { model: "small" } }), "")) satisfies string;
  (await ctx.delegate(debate({ role, members: [expert, expert] }), "")).conclusion satisfies string;
  (await ctx.delegate(router({ role, members: [double], route: () => "double" }), 1)) satisfies number;
  (await ctx.delegate(refine({ role, producer: count, evaluator: ({ output }) => output.words > 1 }), "")).words;
  (await ctx.delegate(graph({ role, members: [count, expert] }), "")).count.words satisfies number;
  // @ts-expect-error: there is no such step
  graph({ role, members: [count, expert], after: { count: ["nobody"] } });
}

const untyped: Agent = defineAgent({ role: "untyped", run: () => null });
const lead = defineAgent({
  role: "lead",
  model: "small",
  delegates: [
    pipeline({ role, members: [count] }),
    defineAgent({ role: "aide", model: "small", delegates: [untyped] }),
    "lead",
  ],
  handoffs: [double],
  recipients: [expert],
});
defineAgent<"explicit", number>({ role: "explicit", delegates: [count], run: () => 1 });
// @ts-expect-error: a number is no agent
defineAgent({ role: "wrong", model: "small", delegates: [1] });
const fleet = defineFleet({ name: "gathered", agents: [lead] });

export async function startUnlisted(client: Client<typeof fleet>): Promise<void> {
  const result = await (await client.start("count", "text")).result();
  if (result.stopReason === "done") result.output.words satisfies number;
  await Promise.all([client.start("team", "text"), client.start("double", 1), client.start("expert", null)]);
  // @ts-expect-error: it takes a number
  await client.start("double", "one");
  // @ts-expect-error: there is no such role
  await client.start("nobody", null);
}
