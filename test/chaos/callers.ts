// Programs that call the API all through a round: over HTTP, A2A and MCP. Each has a tenant, which is then erased.
import { setTimeout as sleep } from "node:timers/promises";
import { SendMessageRequest, StreamResponse } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { A2A_ERROR_CODE, isJsonRpcError } from "@a2a-js/sdk/errors";
import { Client as McpClient, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Client } from "purser";
import { collect } from "../support/eventually.js";
import type { Crew } from "./crew.js";
import { leftOf, type Visit } from "./guests.js";
import { type Diary, persist } from "./load.js";

type Host = Pick<Crew, "apiUrl" | "complaints">;

const [REST_MS, MOST_REQUESTS, MOST_TRIES] = [1_000, 10_000, 300];

/** One try at a request. `heard` has what its earlier tries kept. */
type Caller = (
  api: { url: string; fetch: typeof fetch },
  request: { said: string; tries: number; heard: { id: string; type: string }[] },
) => Promise<{ runId: string; shown: string }>;

const eventsAsText = (events: { type: string }[]): string => events.map(({ type }) => type).join(" ");

/** It is shown the run's events, and goes on from its last cursor when the stream breaks. */
const overHttp: Caller = async ({ url, fetch }, { said, heard }) => {
  const check = async (reply: Response) =>
    reply.ok ? reply : Promise.reject(new Error(`HTTP ${reply.status}: ${await reply.text()}`));
  const headers = { "content-type": "application/json", "idempotency-key": said };
  const body = JSON.stringify({ role: "clerk", input: said });
  const { runId } = await (await fetch(`${url}/v1/runs`, { method: "POST", headers, body }).then(check)).json();
  const after = heard.length > 0 ? { "last-event-id": heard.at(-1).id } : {};
  const stream = await fetch(`${url}/v1/runs/${runId}/events`, { headers: after }).then(check);
  const events = stream.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { id, data } of events) {
    heard.push({ id, type: JSON.parse(data).type });
    if (heard.at(-1).type === "end") return { runId, shown: eventsAsText(heard) };
  }
  throw new Error("The stream closed before the run's end.");
};

/** It applies each update of the task's output. */
const overA2a: Caller = async ({ url, fetch: fetchImpl }, { said }) => {
  const agent = await new ClientFactory({
    transports: [new JsonRpcTransportFactory({ fetchImpl })],
    cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  }).createFromUrl(`${url}/a2a/clerk/`);
  const message = { messageId: said, role: "ROLE_USER", parts: [{ text: said }] };
  let [runId, shown] = ["", ""];
  for await (const event of agent.sendMessageStream(SendMessageRequest.fromJSON({ message }))) {
    const { task, artifactUpdate, statusUpdate } = StreamResponse.toJSON(event);
    runId ||= task.id;
    const artifact = artifactUpdate?.artifact ?? task?.artifacts?.[0];
    if (artifact) shown = (artifactUpdate?.append ? shown : "") + artifact.parts[0].text;
    if ((task ?? statusUpdate)?.metadata?.stopReason) return { runId, shown };
  }
  throw new Error("The stream closed before the task's end.");
};

/** MCP has no idempotency key, so each try is a payment of its own. */
const overMcp: Caller = async ({ url, fetch }, { said, tries }) => {
  const editor = new McpClient({ name: "editor", version: "1" });
  // Or a call whose stream was lost would be waited for until it timed out.
  const lost = new AbortController();
  editor.onerror = (error) => lost.abort(error);
  try {
    await editor.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { fetch }));
    const call = { name: "clerk", arguments: { input: `${said}/${tries}` } };
    const { content, structuredContent } = await editor.callTool(call, { signal: lost.signal });
    if (!structuredContent) throw new Error(content[0].text);
    return { runId: structuredContent.runId, shown: content[0].text };
  } finally {
    await editor.close();
  }
};

/** By tenant. */
const CALLERS: Record<string, Caller> = { http: overHttp, a2a: overA2a, mcp: overMcp };
const tokenOf = (tenant: string): string => tenant.padEnd(32, "-");

/** What `purser api` needs to serve them. */
export const SERVING = ["--mcp", "clerk", "--a2a", "clerk"];
export const TOKENS = Object.keys(CALLERS).map((tenant) => ({
  token: tokenOf(tenant),
  scopes: ["read", "run"],
  tenant,
}));

/** Tries again whatever went wrong. But no fault excuses telling a caller that it is to blame. */
async function ask(crew: Host, tenant: string, said: string, giveUp: AbortSignal): ReturnType<Caller> {
  const blame = (words: string) => crew.complaints.push(`The API refused ${said}: ${words}`);
  const signed: typeof fetch = async (to, init) => {
    const headers = new Headers(init?.headers);
    headers.set("authorization", `Bearer ${tokenOf(tenant)}`);
    const reply = await fetch(to, { signal: giveUp, ...init, headers });
    // An MCP client asks for a standing stream, which the API does not have.
    if (reply.status >= 400 && reply.status < 500 && reply.status !== 405) blame(await reply.clone().text());
    return reply;
  };
  for (let [tries, heard] = [1, []]; ; tries++, await sleep(200, undefined, { signal: giveUp })) {
    try {
      return await CALLERS[tenant]({ url: crew.apiUrl, fetch: signed }, { said, tries, heard });
    } catch (error) {
      if (isJsonRpcError(error) && error.envelopeCode !== A2A_ERROR_CODE.INTERNAL_ERROR) blame(error.message);
      if (tries === MOST_TRIES) throw error;
    }
  }
}

/** Each caller sends one request after another, until `isOver`. */
export function receiveCallers(
  { client, crew }: { client: Client; crew: Host },
  diary: Diary,
  isOver: Promise<unknown>,
  giveUp: AbortSignal,
): Promise<Visit[]> {
  const insist = <Value>(attempt: () => Promise<Value>) => persist(diary, giveUp, attempt);
  const resultOf = (runId: string) => insist(() => client.run(runId).result({ signal: giveUp }));
  async function visit(tenant: string): Promise<Visit> {
    const replies: Visit["replies"] = [];
    for (let isLast = false; !isLast && replies.length < MOST_REQUESTS; ) {
      const { runId, shown } = await ask(crew, tenant, `${tenant}/${replies.length}`, giveUp);
      const { output, error } = await resultOf(runId);
      const events = tenant === "http" && (await insist(() => collect(client.run(runId).events())));
      replies.push({ shown, output: events ? eventsAsText(events) : output, code: error?.code });
      isLast = await Promise.race([isOver.then(() => true), sleep(REST_MS, false)]);
    }
    const runs = await insist(() => collect(client.runs({ tenant })));
    const runIds = runs.map(({ runId }) => runId);
    // A run that an MCP caller lost sight of may still be live.
    for (const { runId, state } of runs) if (state !== "ended") await resultOf(runId);
    await insist(() => client.tenant(tenant).erase());
    return { tenant, replies, runIds, left: await insist(() => leftOf(client, tenant, runIds)) };
  }
  return Promise.all(Object.keys(CALLERS).map(visit));
}
