import { defineAgent, defineFleet, defineTool, type Tool } from "purser";
import { testFleet } from "purser/testing";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { eventually } from "../support/eventually.js";
import { untilAborted } from "../support/gate.js";
import { codeOf, launch, runOnce } from "../support/in-process.js";

const MAX_BACKOFF_MS = 30_000;
const caller = (tool: Tool) => defineAgent({ role: "lead", tools: [tool], run: (ctx, args) => ctx.call(tool, args) });

test("a tool gets parsed arguments and the run's details", async () => {
  const inspect = defineTool({
    name: "inspect",
    input: z.object({ page: z.number().default(1) }),
    run: (args, { runId, tenant, context }) => ({ args, runId, tenant, context }),
  });
  const { output, runId } = await runOnce([caller(inspect)], { input: {}, tenant: "acme", context: { user: 7 } });

  expect(output).toEqual({ args: { page: 1 }, runId, tenant: "acme", context: { user: 7 } });
});

test("a call that is not allowed or not valid runs nothing and costs nothing", async () => {
  let runs = 0;
  const listed = defineTool({ name: "listed", input: z.number().positive(), run: () => ++runs });
  const other = defineTool({ name: "other", run: () => ++runs });
  const lead = defineAgent({
    role: "lead",
    tools: [listed],
    run: async (ctx) => [await codeOf(ctx.call(other, 1)), await codeOf(ctx.call(listed, -1))],
  });
  const { output, budget } = await runOnce([lead]);

  expect(output).toEqual(["not_allowed", "invalid_input"]);
  expect([runs, budget.toolCalls.spent]).toEqual([0, 0]);
});

test("different arguments get different keys even if the schema turns them into something other than JSON", async () => {
  const pay = defineTool({
    name: "pay",
    input: z.array(z.string()).transform((payees) => new Set(payees)),
    run: (_, { idempotencyKey }) => idempotencyKey,
  });
  const lead = defineAgent({
    role: "lead",
    tools: [pay],
    run: async (ctx) => new Set([await ctx.call(pay, ["ann"]), await ctx.call(pay, ["bob"])]).size,
  });

  expect((await runOnce([lead])).output).toBe(2);
});

test("a retry keeps its key even if the schema fills in a fresh default", async () => {
  let defaults = 0;
  const keys: string[] = [];
  const pay = defineTool({
    name: "pay",
    effect: "idempotent",
    retry: { attempts: 2 },
    input: z.object({ requestedAt: z.number().default(() => ++defaults) }),
    run: (_, { idempotencyKey }) => (keys.push(idempotencyKey) === 1 ? Promise.reject(new Error("busy")) : "paid"),
  });

  expect((await runOnce([caller(pay)], { input: {} })).output).toBe("paid");
  expect(keys[1]).toBe(keys[0]);
});

test("a failing tool is retried after a pause, under one call id, and each attempt is charged", async () => {
  const callIds: string[] = [];
  const flaky = defineTool({
    name: "flaky",
    effect: "read",
    retry: { attempts: 8 },
    run: (_, { callId }) => Promise.reject(new Error(`failure ${callIds.push(callId)}`)),
  });
  const { client, clock } = await launch([caller(flaky)]);
  const run = await client.start("lead", null);
  // Early pauses are short enough to pass by themselves; the seventh lasts at least 15 s.
  for (let pause = 1; pause < 7 && callIds.length < 7; pause++) {
    await clock.advance(MAX_BACKOFF_MS);
    await clock.advance(0);
  }
  expect(callIds).toHaveLength(7);
  await clock.advance(MAX_BACKOFF_MS);

  expect(await run.result()).toMatchObject({
    error: { code: "tool_failed", message: "failure 8" },
    budget: { toolCalls: { spent: 8 } },
  });
  expect(new Set(callIds).size).toBe(1);
});

test("a result that fails the tool's schema is refused and not retried", async () => {
  let runs = 0;
  const count = defineTool({
    name: "count",
    effect: "read",
    retry: { attempts: 3 },
    output: z.number().negative(),
    run: () => ++runs,
  });

  expect((await runOnce([caller(count)])).error?.code).toBe("invalid_output");
  expect(runs).toBe(1);
});

test.for([
  { source: "its own timeoutMs", timeoutMs: 20, limits: {} },
  { source: "the fleet's toolTimeoutMs", timeoutMs: undefined, limits: { toolTimeoutMs: 20 } },
])("a tool is aborted at $source", async ({ timeoutMs, limits }) => {
  const signals: AbortSignal[] = [];
  const hang = defineTool({
    name: "hang",
    effect: "read",
    timeoutMs,
    run: (_, { signal }) => signals.push(signal) && untilAborted(signal),
  });

  const { error } = await runOnce([caller(hang)], { limits });
  expect(error).toEqual({ code: "tool_timeout", message: expect.stringContaining("20 ms") });
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
});

test("an unsafe tool that times out is not run again", async () => {
  const signals: AbortSignal[] = [];
  const wire = defineTool({
    name: "wire",
    timeoutMs: 20,
    run: (_, { signal }) => signals.push(signal) && untilAborted(signal),
  });
  const { client } = await launch([caller(wire)]);
  const run = await client.start("lead", null);

  await eventually(async () => (await run.status()).agents[0]?.state).toMatch(/waiting|ended/);
  expect(signals).toHaveLength(1);
});

test("testFleet replaces what a tool runs, and keeps its schema", async () => {
  const search = defineTool({ name: "search", input: z.string().trim(), run: () => "real" });
  const fleet = defineFleet({ name: "test", agents: [caller(search)] });
  const { client, close } = await testFleet(fleet, { tools: { search: (query: string) => `fake ${query}` } });
  onTestFinished(close);

  expect((await (await client.start("lead", " x ")).result()).output).toBe("fake x");
  await expect(testFleet(fleet, { tools: { serch: () => "" } })).rejects.toThrow(/no tool "serch".*search/);
  await expect(testFleet(fleet, { tool: { search: () => "" } })).rejects.toThrow(/testFleet.*"tool"/);
});
