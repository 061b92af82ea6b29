import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { type Call as ModelCall, type Refusal, type Reply, startSimulator } from "../simulators/index.js";
import { serveJson } from "../support/http.js";
import { CALL_TOKENS, clockMs, type Link, type Stamp } from "./calls.js";
import { type Random, seeded } from "./random.js";

/** A request that reached the provider or the payment service. */
export interface Call extends Link, Stamp {
  /** "model", or a tool's name. */
  name: string;
  /** Which model, and whether its caller hung up. */
  model?: string;
  wasAborted?: boolean;
  /** Counts from 1. */
  receipt: number;
  /** Absent if it was refused or cut off. */
  answeredAt?: number;
  /** What the provider's own bill says of it. */
  tokens: number;
  idempotencyKey?: string;
  /** What became of the answer to a payment that had its effect all the same. */
  mishap?: string;
}

/** A webhook's delivery whose signature was right. */
export interface Delivery {
  id: string;
  runId: string;
  stopReason: string;
}

interface ServiceRequest extends Stamp {
  tool: string;
  args: Link;
  idempotencyKey: string;
}

/** The share of payments that meet one of these. */
const MISHAP_RATE = 0.1;
const MISHAPS: Record<string, (response: ServerResponse) => unknown> = {
  "a closed connection": (response) => response.destroy(),
  "a reset": (response) => response.socket?.resetAndDestroy(),
  "half an answer": (response) => response.writeHead(200, { "content-length": 9 }).write("1", () => response.destroy()),
  "a 502": (response) => response.writeHead(502).end(),
  garbage: (response) => response.end("<html>"),
};

export interface Outside {
  env: Record<string, string>;
  /** Gives the fleet a webhook. */
  hookEnv: Record<string, string>;
  deliveries: Delivery[];
  calls: Call[];
  refusals: Refusal[];
  /** While this is set, the provider gives it to about half of the requests. */
  trouble?: Partial<Reply>;
  /** How many it has given that to. */
  troubled: number;
  close(): Promise<unknown>;
}

/** An agent that a model drives has its task as the prompt, its role as the instructions, and `look`'s receipt last. */
function linkOf({ prompt, system, tools, toolResults }: ModelCall): Link {
  if (tools.length === 0) return JSON.parse(prompt);
  const chain = `${/\d+\/\w+/.exec(prompt)}/${/reader|writer/.exec(system)}`;
  const last = toolResults.at(-1);
  return last ? { chain, step: 2, after: Number(last.text) } : { chain, step: 0, after: 0 };
}

/** The simulated provider and the mock payment service. Their records owe nothing to Purser's. */
export async function startOutside(random: Random): Promise<Outside> {
  const provider = await startSimulator();
  const calls: Call[] = [];
  // A sequence of its own, so that the seed alone decides whether the nth payment's answer arrives.
  const luck = seeded(random.between(0, 1));

  function record(fields: Omit<Call, "receipt">): Call {
    calls.push({ ...fields, receipt: calls.length + 1 });
    return calls.at(-1);
  }

  provider.respond = async (request) => {
    const trouble = random.between(0, 1) < 0.5 ? outside.trouble : undefined;
    // The sizes are fixed, so that each budget is a known number of calls.
    const usage = { input: CALL_TOKENS / 2, output: random.pick([1, CALL_TOKENS / 2, CALL_TOKENS / 2]) };
    const call = record({
      name: "model",
      model: request.model,
      tokens: 0,
      ...linkOf(request),
      ...JSON.parse(request.headers["x-stamp"]),
    });
    Object.defineProperty(call, "tokens", { get: () => request.usage.input + request.usage.output });
    Object.defineProperty(call, "wasAborted", { get: () => request.wasAborted });
    await sleep(random.between(5, 150));
    if (trouble) outside.troubled++;
    else call.answeredAt = clockMs();
    const { chain, step, receipt } = call;
    const toolCalls =
      request.body.tools && step === 0 ? [{ name: "look", args: { chain, step: 1, after: receipt } }] : [];
    return { text: String(receipt), toolCalls, usage, ...trouble };
  };

  const service = await serveJson<ServiceRequest>(async ({ tool, args, idempotencyKey, pid, at }, _, response) => {
    const call = record({ name: tool, tokens: 0, ...args, idempotencyKey, pid, at });
    await sleep(call.chain.endsWith("marathon") ? 200 : random.between(5, 150));
    if (tool !== "look" && luck.between(0, 1) < MISHAP_RATE) {
      call.mishap = luck.pick(Object.keys(MISHAPS));
      return void MISHAPS[call.mishap](response);
    }
    call.answeredAt = clockMs();
    response.end(String(call.receipt));
  });

  const secret = `whsec_${randomBytes(32).toString("base64")}`;
  const receiver = await serveJson<{ data: Delivery }>(async (body, { headers }, response) => {
    new Webhook(secret).verify(JSON.stringify(body), headers);
    outside.deliveries.push({ ...body.data, id: String(headers["webhook-id"]) });
    response.end();
  });

  const outside: Outside = {
    hookEnv: { TEST_HOOK_URL: receiver.url, TEST_HOOK_SECRET: secret },
    deliveries: [],
    env: { TEST_PROVIDER_URL: provider.url, TEST_SERVICE_URL: service.url },
    calls,
    refusals: provider.refusals,
    troubled: 0,
    close: () => Promise.all([provider.close(), service.close(), receiver.close()]),
  };
  return outside;
}
