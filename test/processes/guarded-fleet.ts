import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { type AgentFailedError, type Context, defineAgent, defineFleet, defineTool, type Tool } from "purser";
import { z } from "zod";

const { TEST_FLEET, TEST_PROVIDER_URL, TEST_SERVICE_URL } = process.env;
const HOUR_MS = 3_600_000;
/** Ends the loops that a guard should have ended first. */
const MAX_LAPS = 20;

async function post(request: object, signal: AbortSignal): Promise<unknown> {
  const body = JSON.stringify({ ...request, pid: process.pid });
  const answer = await (await fetch(`${TEST_SERVICE_URL}`, { method: "POST", body, signal })).json();
  if (answer === "down") throw new Error("The service is down.");
  return answer;
}

function serviceTool(name: string, settings: Partial<Pick<Tool, "effect" | "approval" | "polling" | "breaker">>): Tool {
  const input = z.object({ item: z.unknown() });
  return defineTool({
    name,
    input,
    ...settings,
    run: ({ item }, { signal }) => post({ tool: name, args: item }, signal),
  });
}

/** Lets the test hold an agent. Unlike a tool's result, a step's is never progress. */
const checkIn = (ctx: Context) => ctx.step("check in", ({ signal }) => post({ tool: "step", args: ctx.id }, signal));

const look = serviceTool("look", { effect: "read", breaker: { failures: 1 } });
const search = serviceTool("search", { effect: "read", breaker: { failures: 3, cooldownMs: HOUR_MS, waitMs: 0 } });
const poll = serviceTool("poll", { effect: "read", polling: true });
const wire = serviceTool("wire", {});
const refund = serviceTool("refund", { approval: true });

const modelDriven = [
  ...["a", "b", "c"].map((name) => defineAgent({ role: `asker-${name}`, model: "limited" })),
  ...["searcher", "neighbour"].map((role) => defineAgent({ role, model: "small", tools: [search, poll] })),
  defineAgent({ role: "ping", model: "small", handoffs: ["pong"] }),
  defineAgent({ role: "pong", model: "small", handoffs: ["ping"] }),
  defineAgent({ role: "talker", model: "small" }),
];

const callers = [look, wire, refund].map((tool) =>
  defineAgent({
    role: `${tool.name}-caller`,
    input: z.array(z.unknown()),
    tools: [tool],
    run: (ctx, items) => Promise.all(items.map((item) => ctx.call(tool, { item }).catch(({ message }) => message))),
  }),
);

/** Each streams from the model while the next one down does the same. */
const levels = ["top", "middle", "bottom"].map((role, depth, roles) => {
  const below = roles.slice(depth + 1, depth + 2);
  return defineAgent({
    role,
    model: "small",
    delegates: below,
    async run(ctx) {
      await Promise.allSettled([ctx.generate({ prompt: role }), ...below.map((child) => ctx.delegate(child, null))]);
      return (await ctx.generate({ prompt: "afterwards" })).text;
    },
  });
});

const members = [
  defineAgent({ role: "asks", input: z.string(), run: (ctx, other) => ctx.ask(other) }),
  defineAgent({ role: "receives", run: (ctx) => ctx.receive() }),
  defineAgent({
    role: "asks-twice",
    input: z.string(),
    async run(ctx, other) {
      const first = await ctx.ask(other).catch(({ code }) => code);
      return [first, await Promise.race([ctx.ask(other), ctx.approval({ summary: "Stop waiting?" })])];
    },
  }),
  defineAgent({
    role: "consults",
    async run(ctx) {
      const { reply } = await ctx.receive();
      await reply((await ctx.approval({ summary: "May I?" })).approved);
    },
  }),
  defineAgent({
    role: "adds",
    async run(ctx) {
      await checkIn(ctx);
      for (let count = 0; count < 50; count++) await ctx.board.update<number>("total", (total = 0) => total + 1);
    },
    concurrency: 5,
  }),
  defineAgent({
    role: "drafts",
    run: async ({ board }) => {
      for (const expectedVersion of [0, 1, 2]) await board.set("plan", "draft", { expectedVersion });
    },
  }),
  ...["a", "b"].map((name) =>
    defineAgent({
      role: `edits-${name}`,
      async run(ctx) {
        const { version } = await ctx.board.watch("plan", { afterVersion: 2 });
        await checkIn(ctx);
        return { read: version, ...(await ctx.board.set("plan", ctx.id, { expectedVersion: version })) };
      },
    }),
  ),
  ...["b", "c"].map((role) => defineAgent({ role, handoffs: ["d"], run: (ctx) => ctx.handoff("d", "the same task") })),
  defineAgent({ role: "d", run: (ctx) => checkIn(ctx) }),
];

/** Starts its members together, and answers with each one's output or failure, by name. */
const lead = defineAgent({
  role: "lead",
  input: z.record(z.string(), z.tuple([z.string()], z.unknown())),
  delegates: members,
  async run(ctx, team) {
    const failure = ({ stopReason, cycle }: AgentFailedError) => ({ stopReason, cycle });
    const outputs = Object.entries(team).map(async ([name, [role, input]]) => {
      const child = await ctx.spawn(role, input, { name });
      return [name, await child.result().catch(failure)];
    });
    return Object.fromEntries(await Promise.all(outputs));
  },
});

const recursive = defineAgent({
  role: "recursive",
  input: z.number(),
  concurrency: 1,
  delegates: ["recursive"],
  run: async (ctx: Context, depth): Promise<number> =>
    depth === 0 ? 0 : 1 + Number(await ctx.delegate("recursive", depth - 1)),
});

const chatterers = ["worker-a", "worker-b"].map((role, index, roles) =>
  defineAgent({
    role,
    async run(ctx) {
      if (index === 1) await ctx.receive();
      for (let round = 1; round <= MAX_LAPS; round++) {
        await checkIn(ctx);
        await ctx.charge({ tokens: 25 });
        await ctx.send(roles[1 - index] as string, { text: "Please confirm the timeout.", round });
        await ctx.receive();
      }
    },
  }),
);

const runaway = defineAgent({
  role: "supervisor",
  delegates: chatterers,
  async run(ctx) {
    const results: Promise<unknown>[] = [];
    for (const worker of chatterers) {
      await ctx.charge({ tokens: 17 });
      results.push((await ctx.spawn(worker, "Find the payment API's timeout.", { budget: { tokens: 110 } })).result());
    }
    return Promise.all(results);
  },
});

const provider = createOpenAICompatible({ name: "mock", baseURL: `${TEST_PROVIDER_URL}`, includeUsage: true });
// One attempt and a hair trigger, so that anything wrongly counted as a failure shows.
const small = { model: provider("small"), retry: { attempts: 1 }, breaker: { failures: 1 } };

export default defineFleet({
  name: `${TEST_FLEET}`,
  agents: [lead, recursive, runaway, ...modelDriven, ...callers, ...levels, ...members, ...chatterers],
  models: { small, limited: { ...small, rateLimit: { requestsPerSecond: 10 } } },
});
