import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs } from "ai";
import { type Context, defineAgent, defineFleet, defineMemory, type PurserError } from "purser";
import { sandbox } from "purser/sandbox";
import { peers, supervisor } from "purser/teams";
import { z } from "zod";
import {
  AMPLE,
  CALL_TOKENS,
  CARVED_TOKENS,
  LEASE_MS,
  POISONED,
  RATE_LIMIT,
  TENANT_RUNS,
  tickOf,
  USD_PER_TOKEN,
} from "./calls.js";
import { a2aWire, callInChain, look, mcpLook, mcpWire, pay, refund, stamp, wire } from "./chains.js";

const { TEST_PROVIDER_URL = "", TEST_CAPPED_TOKENS, TEST_HOOK_URL, TEST_SANDBOX, TEST_RETENTION_MS } = process.env;

/** For a call that is expected to end with that error. */
const orCode = (code: string) => (error: PurserError) => (error.code === code ? code : Promise.reject(error));

/** A model drives these: it calls `look`, and then answers. */
const [reader, writer] = ["reader", "writer"].map((role) =>
  defineAgent({ role, model: "small", instructions: role, tools: [look] }),
);

const checkout = defineAgent({
  role: "checkout",
  model: "small",
  tools: [look, pay, wire],
  run: (ctx, run) => callInChain(ctx, `${run}/checkout`, [look, "model", pay, wire, "model", wire]),
});

const returns = defineAgent({
  role: "returns",
  tools: [look, refund],
  run: (ctx, run) => callInChain(ctx, `${run}/returns`, [look, refund]).catch(orCode("rejected")),
});

/** It pays through an MCP server, and through a remote A2A agent. */
const trader = defineAgent({
  role: "trader",
  tools: [mcpLook, mcpWire],
  delegates: [a2aWire],
  run: (ctx, run) => callInChain(ctx, `${run}/trader`, [mcpLook, mcpWire, a2aWire, mcpLook]),
});

/** The API serves it to callers. */
const clerk = defineAgent({
  role: "clerk",
  model: "small",
  input: z.string(),
  tools: [wire],
  run: async (ctx, said) => String(await callInChain(ctx, said, [wire, "model"])),
});

/** A model drives it: it starts a reader in the background, and answers with the notices that it was given. */
const foreman = defineAgent({
  role: "foreman",
  model: "small",
  delegates: [reader],
  contracts: { reader: { background: true } },
});

/** One turn that outlasts a lease. */
const marathon = defineAgent({
  role: "marathon",
  tools: [look],
  run: (ctx, run) => callInChain(ctx, `${run}/marathon`, Array(40).fill(look)),
});

/** Most of its inputs are harmless, so the role says nothing of which run is at fault. */
const parser = defineAgent({
  role: "parser",
  input: z.object({ run: z.number(), isPoison: z.boolean() }),
  tools: [look],
  async run(ctx, { run, isPoison }) {
    const receipt = await callInChain(ctx, `${run}/parser`, [look, look]);
    if (isPoison) process.exit(POISONED);
    return receipt;
  },
});

const spender = defineAgent({
  role: "spender",
  input: z.object({ chain: z.string(), calls: z.enum(["model", "look"]) }),
  model: "small",
  tools: [look],
  run: (ctx, { chain, calls }) =>
    callInChain(ctx, chain, Array(20).fill(calls === "look" ? look : calls)).catch(orCode("budget_exhausted")),
});

/** Its children race for the last of the budget. */
const spenders = defineAgent({
  role: "spenders",
  delegates: [spender],
  run: (ctx, run) =>
    Promise.all([
      ctx.delegate(spender, { chain: `${run}/carved`, calls: "model" }, { budget: { tokens: CARVED_TOKENS } }),
      ...["model", "model", "model", "look", "look"].map((calls, index) =>
        ctx.delegate(spender, { chain: `${run}/${index}`, calls }),
      ),
    ]),
});

/** A role, and that of its members: it spawns two, each told the other's name. */
function pairOf(role: string, member: (ctx: Context, other: string) => Promise<unknown>) {
  const agent = defineAgent({ role: `${role}-member`, input: z.string(), run: member });
  const spawn = async (ctx: Context, name: string, other: string) => (await ctx.spawn(agent, other, { name })).result();
  const lead = defineAgent({
    role,
    delegates: [agent],
    async run(ctx) {
      const outputs = await Promise.all([spawn(ctx, "a", "b"), spawn(ctx, "b", "a")]);
      return [...outputs, (await ctx.board.get("count"))?.value ?? null];
    },
  });
  return [lead, agent];
}

const mail = pairOf("mail", async (ctx, other) => {
  const heard: unknown[] = [];
  for (const number of [1, 2]) {
    await ctx.send(other, number);
    heard.push((await ctx.receive()).payload);
  }
  return heard;
});

const board = pairOf("board", async (ctx) => {
  await ctx.board.update("count", (count = 0) => count + 1);
  // Under the lock, nobody can come between the read and the write.
  const lock = await ctx.board.lease("lock", { ttlMs: 3_600_000 });
  const { value = 0, version = 0 } = (await ctx.board.get("locked")) ?? {};
  const { ok } = await ctx.board.set("locked", value + 1, { expectedVersion: version });
  await lock.release();
  return ok;
});

/** Ends only if the watchdog and the supervisor both do their part. */
const deadlock = pairOf("deadlock", (ctx, other) => ctx.ask(other).catch(({ code }: PurserError) => code));

/** Gives the inputs of its thread's earlier runs. */
const chat = defineAgent({
  role: "chat",
  model: "small",
  tools: [look],
  async run(ctx, run) {
    const asked = (await ctx.history()).filter(({ role }) => role === "user");
    const heard = asked.map(({ content }) => Number(/\d+/.exec(JSON.stringify(content))));
    const receipt = await callInChain(ctx, `${run}/chat`, [look, "model", look]);
    return { receipt, heard: heard.filter((other) => other !== run) };
  },
});

/** Its user extends its budget, and then sends a message, an event and another message. */
const listener = defineAgent({
  role: "listener",
  model: "small",
  async run(ctx, run) {
    const heard = [(await ctx.receive()).payload, await ctx.waitFor("paid"), (await ctx.receive()).payload];
    await callInChain(ctx, `${run}/listener`, ["model", "model"]);
    return heard;
  },
});

/** Its budget runs out after it has paid, and its user continues it. */
const resumer = defineAgent({
  role: "resumer",
  model: "small",
  tools: [pay, wire],
  run: (ctx, run) => callInChain(ctx, `${run}/resumer`, [pay, wire, "model", "model", "model", "model", wire]),
});

const counts = defineMemory({ name: "counts", scope: "fleet", schema: z.number() });

/** Runs that begin at about the same time race for one entry. */
const counter = defineAgent({
  role: "counter",
  memory: [counts],
  async run(ctx, run) {
    await ctx.memory(counts).update(String(run >> 7), (count = 0) => count + 1);
    return "counted";
  },
});

const editors = pairOf("editors", async (ctx, other) => {
  const plan = ctx.board.document("plan");
  await plan.edit([{ find: "", replace: other }]);
  await ctx.send(other, "edited");
  await ctx.receive();
  return [...(await plan.read()).text].sort().join("");
});

/** Large enough that whoever puts it moves it to storage. */
const archivist = defineAgent({
  role: "archivist",
  tools: [look],
  async run(ctx, run) {
    const text = String(run).padEnd(300_000, ".");
    const ref = await ctx.artifacts.put(text);
    await callInChain(ctx, `${run}/archivist`, [look]);
    return (await ctx.artifacts.get(ref)) === text;
  },
});

/** The AI SDK's own loop, which the provider treats as it does a `reader`. */
const looper = defineAgent({
  role: "looper",
  model: "small",
  tools: [look],
  async run(ctx, run) {
    const loop = { model: ctx.model(), tools: ctx.tools(), stopWhen: stepCountIs(3) };
    return (await generateText({ ...loop, system: "reader", prompt: `${run}/loop` })).text;
  },
});

/** Many runs ask it each question. */
const answerer = defineAgent({
  role: "answerer",
  input: z.number(),
  output: z.object({ square: z.number() }),
  reuse: { scope: "fleet", ttlMs: 86_400_000 },
  run: async (_, question) => ({ square: question ** 2 }),
});

const notes = defineMemory({ name: "notes", scope: "tenant", schema: z.string() });

/** A guest chats with it, and leaves something in each place that an erasure must empty. */
const greeter = defineAgent({
  role: "greeter",
  model: "small",
  input: z.string(),
  memory: [notes],
  async run(ctx, said) {
    await ctx.memory(notes).set(said, await ctx.artifacts.put(said.padEnd(300_000, ".")));
    return String(await callInChain(ctx, said, ["model"]));
  },
});

/** It writes until its tenant's erasure cancels it. */
const lingerer = defineAgent({
  role: "lingerer",
  memory: [notes],
  async run(ctx) {
    for (let number = 0; number < 100; number++) {
      await ctx.memory(notes).set(`late ${number}`, "");
      await ctx.sleep(50);
    }
    return ctx.waitFor("never");
  },
});

/** A schedule starts it. */
const ticker = defineAgent({
  role: "ticker",
  tools: [wire],
  async run(ctx) {
    const tick = tickOf(ctx.context.schedule);
    await callInChain(ctx, tick, [wire]);
    return tick;
  },
});

/**
 * A command that is made again must start from the files as they were, or a line would be there twice. One that is
 * lost in the background must leave nothing.
 */
function coderOf({ tools, runCommand, readOutput }: ReturnType<typeof sandbox>) {
  return defineAgent({
    role: "coder",
    tools,
    async run(ctx) {
      const { id } = await ctx.call(runCommand, { command: "echo c >> side; sleep 2", background: true });
      await ctx.call(runCommand, { command: "echo a >> log; sleep 1" });
      const { stopped } = await ctx.call(readOutput, { id, wait: true });
      const { output } = await ctx.call(runCommand, { command: "echo b >> log; sleep 1; cat *" });
      return { output, stopped };
    },
  });
}

/** Only this role spends money, so the others go on once the fleet's cap is used up. */
const shopper = defineAgent({
  role: "shopper",
  model: "dear",
  run: (ctx, run) => callInChain(ctx, `${run}/shopper`, Array(5).fill("model")).catch(orCode("budget_exhausted")),
});

const provider = createOpenAICompatible({
  name: "mock",
  baseURL: TEST_PROVIDER_URL,
  includeUsage: true,
  fetch: (url, init) => fetch(url, { ...init, headers: { ...init?.headers, "x-stamp": JSON.stringify(stamp()) } }),
});

const modelOf = (name: string, usdPerToken: number) => ({
  model: provider(name),
  price: { input: usdPerToken * 1e6, output: usdPerToken * 1e6 },
  countInputTokens: () => CALL_TOKENS / 2,
  maxOutputTokens: CALL_TOKENS / 2,
  retry: { attempts: 4 },
  breaker: { failures: 20, cooldownMs: 250 },
});

/** No round reaches the cap on tokens, but it makes every model call need a slice. */
const caps = TEST_CAPPED_TOKENS && {
  fleet: { month: { usd: Number(TEST_CAPPED_TOKENS) * USD_PER_TOKEN, tokens: 1e9 } },
  eachTenant: { runs: TENANT_RUNS },
};

export default defineFleet({
  name: "chaos",
  agents: [
    supervisor({ role: "team", members: [reader, writer] }),
    peers({ role: "peers", members: [reader, writer] }),
    ...[checkout, returns, marathon, parser, spenders, spender, ...mail, ...board, ...deadlock],
    ...[listener, resumer, counter, ...editors, archivist, looper, answerer, ticker, greeter, lingerer],
    ...[trader, a2aWire, clerk, foreman],
    ...(TEST_SANDBOX ? [coderOf(sandbox())] : []),
    ...(caps ? [chat, shopper] : []),
  ],
  models: { small: modelOf("small", 0), dear: { ...modelOf("dear", USD_PER_TOKEN), rateLimit: RATE_LIMIT } },
  caps,
  limits: { runBudget: AMPLE },
  webhooks: TEST_HOOK_URL ? [{ url: TEST_HOOK_URL, secretEnv: "TEST_HOOK_SECRET", events: ["end"] }] : [],
  hotMs: 3_000,
  leaseMs: LEASE_MS,
  // For the soak, which has no faults and keeps nothing for long.
  ...(TEST_RETENTION_MS && {
    retentionMs: Number(TEST_RETENTION_MS),
    threadRetentionMs: Number(TEST_RETENTION_MS),
    leaseMs: undefined,
  }),
});
