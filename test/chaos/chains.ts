// The calls that the round's agents make to the outside.
import { type Agent, type Context, defineTool, type PurserError, type Tool } from "purser";
import { remoteAgent } from "purser/a2a";
import { mcpTools } from "purser/mcp";
import { clockMs, type Link, type Stamp } from "./calls.js";

const { TEST_SERVICE_URL = "", TEST_MCP_URL = "", TEST_A2A_URL = "" } = process.env;
const MAX_TRIES = 10;
const breaker = { failures: 20, cooldownMs: 250 };
const headers = { "x-pid": String(process.pid) };

export const stamp = (): Stamp => ({ pid: process.pid, at: clockMs() });

function serviceTool(name: string, effect: Tool["effect"], approval?: true): Tool {
  return defineTool({
    name,
    effect,
    approval,
    breaker,
    async run(args, { signal, idempotencyKey }) {
      const body = JSON.stringify({ tool: name, args, idempotencyKey, ...stamp() });
      const response = await fetch(TEST_SERVICE_URL, { method: "POST", body, signal });
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      return response.json();
    },
  });
}

export const look = serviceTool("look", "read");
export const pay = serviceTool("pay", "idempotent");
export const wire = serviceTool("wire", "unsafe");
export const refund = serviceTool("refund", "unsafe", true);
export const { mcp_look: mcpLook, mcp_wire: mcpWire } = await mcpTools({
  url: TEST_MCP_URL,
  headers,
  breaker,
  tools: { mcp_look: { effect: "read" }, mcp_wire: {} },
});
export const a2aWire = remoteAgent({ role: "banker", description: "Pays.", url: TEST_A2A_URL, headers, breaker });

/** Calls again when it is told that a call failed, as a model would. So a wrong "failed" becomes a second payment. */
async function insist(ctx: Context, callee: Tool | Agent, link: Link): Promise<unknown> {
  for (let tries = 1; ; tries++) {
    try {
      return await ("role" in callee ? ctx.delegate(callee, link) : ctx.call(callee, link));
    } catch (error) {
      if (tries === MAX_TRIES || ["rejected", "budget_exhausted"].includes((error as PurserError).code)) throw error;
    }
  }
}

/** Makes the calls one after another, and gives the last one's receipt. */
export async function callInChain(ctx: Context, chain: string, calls: (Tool | Agent | "model")[]): Promise<number> {
  let after = 0;
  for (const [step, call] of calls.entries()) {
    const link = { chain, step, after };
    const receipt = call === "model" ? ctx.generate({ prompt: JSON.stringify(link) }) : insist(ctx, call, link);
    after = Number(await receipt.then((reply) => reply.text ?? reply));
  }
  return after;
}
