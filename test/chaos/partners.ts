// The payment service again, as an MCP server and as an A2A agent. Each is made of its protocol's official SDK.
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentCard, Task, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import {
  AgentEvent,
  type AgentExecutor,
  DefaultRequestHandler,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  ServerCallContext,
} from "@a2a-js/sdk/server";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { serveLocally } from "../support/http.js";
import { clockMs, type Link } from "./calls.js";
import type { Perform } from "./outside.js";

/** Has the effect of the request that is being served, and gives its receipt. */
type Act = (tool: string, args: Link, taskId?: string) => Promise<number>;

const inputSchema = z.object({ chain: z.string(), step: z.number(), after: z.number() });
/** About as long as the pause before a task's first check, so that some need a second. */
const TASK_MS = 200;

function answerMcp(request: Request, act: Act): Promise<Response> {
  return createMcpHandler(() => {
    const server = new McpServer({ name: "bank", version: "1" });
    for (const tool of ["mcp_look", "mcp_wire"]) {
      server.registerTool(tool, { inputSchema }, async (args) => ({
        content: [{ type: "text", text: String(await act(tool, args)) }],
      }));
    }
    return server;
  }).fetch(request);
}

const bankerOf = (act: Act): AgentExecutor => ({
  async execute({ taskId, contextId, userMessage }, bus) {
    const receipt = await act("a2a_wire", userMessage.parts[0].content.value, taskId);
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } })));
    await sleep(TASK_MS);
    const message = { messageId: taskId, role: "ROLE_AGENT", contextId, parts: [{ text: String(receipt) }] };
    const status = { state: "TASK_STATE_COMPLETED", message };
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
  },
  // Each request has its own handler, which finds no task at work, and so cancels the stored one itself.
  async cancelTask() {},
});

async function answerA2a(request: Request, act: Act, tasks: InMemoryTaskStore): Promise<Response> {
  const address = { url: new URL("/a2a", request.url).href, protocolBinding: "JSONRPC", protocolVersion: "1.0" };
  const card = { name: "bank", supportedInterfaces: [address] };
  if (request.method === "GET") return Response.json(card);
  const transport = new JsonRpcTransportHandler(
    new DefaultRequestHandler(AgentCard.fromJSON(card), tasks, bankerOf(act)),
  );
  const context = new ServerCallContext({ requestedVersion: request.headers.get("a2a-version") });
  return Response.json(await transport.handle(await request.text(), context));
}

export async function startPartners(perform: Perform): Promise<{ env: Record<string, string>; close(): unknown }> {
  const tasks = new InMemoryTaskStore();
  async function answer(request: Request, { outgoing }: { outgoing: ServerResponse }): Promise<Response> {
    let isSpoilt = false;
    const act: Act = async (tool, args, taskId) => {
      const stamp = { pid: Number(request.headers.get("x-pid")), at: clockMs() };
      const { mishap, receipt } = await perform({ tool, args, taskId, ...stamp }, outgoing);
      isSpoilt = mishap !== undefined;
      return receipt;
    };
    const response = await (request.url.endsWith("/mcp") ? answerMcp(request, act) : answerA2a(request, act, tasks));
    // A stream's headers come before its tool has run.
    const body = response.body && (await response.text());
    return isSpoilt ? RESPONSE_ALREADY_SENT : new Response(body, response);
  }
  const { url, close } = await serveLocally(getRequestListener(answer, { overrideGlobalObjects: false }));
  return { env: { TEST_MCP_URL: `${url}/mcp`, TEST_A2A_URL: `${url}/a2a` }, close };
}
