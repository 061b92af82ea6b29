import { defineAgent } from "purser";
import { mcpTools } from "purser/mcp";
import { scriptedModel } from "purser/testing";
import { expect, test } from "vitest";
import { codeOf, runOnce } from "../support/in-process.js";
import { ORDER_SCHEMA } from "./answers.mjs";
import { call, httpServer } from "./servers.js";

test("a tool is unsafe and untrusted whatever its server claims, until the user says otherwise", async () => {
  const { url } = await httpServer();
  expect((await mcpTools({ url })).order).toMatchObject({
    effect: "unsafe",
    access: ["untrusted-content", "external-effect"],
  });

  const own = { effect: "read", access: [], approval: false, retry: { attempts: 2 }, breaker: false } as const;
  const tools = await mcpTools({ url, prefix: "shop_", approval: true, timeoutMs: 9, tools: { order: own, pid: {} } });
  expect(Object.values(tools)).toMatchObject([
    { name: "shop_order", timeoutMs: 9, ...own },
    { name: "shop_pid", timeoutMs: 9, effect: "unsafe", approval: true },
  ]);
});

test("every page is listed, under distinct names that providers accept", async () => {
  const { url } = await httpServer();
  const odd = Object.entries(await mcpTools({ url })).slice(7);
  expect(odd.map(([, { name }]) => name)).toEqual([
    expect.stringMatching(/^a_b_[0-9a-f]{8}$/),
    "a_b",
    "files_read",
    expect.stringMatching(/^x{55}_[0-9a-f]{8}$/),
    expect.stringMatching(/^tool_[0-9a-f]{8}$/),
  ]);
  for (const [name, tool] of odd) expect(await call(tool)).toBe(name);
});

test("a model sees the server's schema, and its mistakes and the tool's errors come back to it", async () => {
  const { url, seen } = await httpServer();
  const tools = Object.values(await mcpTools({ url, tools: { order: {}, reply: {} } }));
  const failure = { isError: true, content: [{ type: "text", text: "Out of stock" }] };
  const toolCalls = [
    { name: "order", args: { item: "tea" } },
    { name: "order", args: {} },
    { name: "reply", args: failure },
  ];
  const model = scriptedModel([{ toolCalls }, { text: "done" }]);
  await runOnce([defineAgent({ role: "buyer", model: "m", tools })], { input: "Buy", models: { m: { model } } });

  expect(model.calls[0]?.tools.slice(0, -1).map(({ inputSchema }) => inputSchema)).toEqual([
    ORDER_SCHEMA,
    { type: "object", additionalProperties: true, properties: {} },
  ]);
  expect(model.calls[1]?.messages.at(-1)?.content).toMatchObject([
    { result: "order" },
    { isError: true, result: expect.stringContaining("required property 'item'") },
    { isError: true, result: "Out of stock" },
  ]);
  expect(seen.toSorted()).toEqual(["order", "reply"]);
});

test("structured content is kept, and binary content becomes files", async () => {
  const { reply } = await mcpTools({ url: (await httpServer()).url, tools: { reply: {} } });
  expect(await call(reply, { content: [{ type: "text", text: "1" }], structuredContent: { n: 1 } })).toEqual({ n: 1 });

  const content = [
    { type: "audio", mimeType: "audio/wav", data: "AAAA" },
    { type: "resource", resource: { uri: "demo:a", text: "Words" } },
    { type: "resource", resource: { uri: "demo:b", blob: "AAAA" } },
    { type: "resource_link", name: "c", uri: "demo:c" },
  ];
  expect(await call(reply, { content, structuredContent: { content } })).toMatchInlineSnapshot(`
    [
      {
        "data": "AAAA",
        "mediaType": "audio/wav",
        "type": "file",
      },
      "[demo:a]
    Words",
      "[demo:b]",
      {
        "data": "AAAA",
        "mediaType": "application/octet-stream",
        "type": "file",
      },
      "[link to c: demo:c]",
    ]
  `);
});

test("a server's faults open the breaker, and a caller's mistakes do not", async () => {
  const { refuse } = await mcpTools({
    url: (await httpServer()).url,
    breaker: { failures: 1, waitMs: 0 },
    tools: { refuse: {} },
  });
  const caller = defineAgent({
    role: "caller",
    tools: [refuse],
    async run(ctx) {
      const codes: string[] = [];
      for (const code of [-32602, -32603, -32603]) codes.push(await codeOf(ctx.call(refuse, { code, message: "No" })));
      return codes;
    },
  });
  expect(await runOnce([caller])).toMatchObject({ output: ["tool_failed", "tool_failed", "breaker_open"] });
});
