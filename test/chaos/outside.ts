import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { type Refusal, type Reply, startSimulator } from "../simulators/index.js";
import { serveJson } from "../support/http.js";
import { CALL_TOKENS, clockMs, type Link, type Stamp } from "./calls.js";
import { linkOf, replyTo } from "./model.js";
import { startPartners } from "./partners.js";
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
  /** The A2A task that it started. */
  taskId?: string;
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
  idempotencyKey?: string;
  taskId?: string;
}

/** Has a call's effect. If the call then has a `mishap`, its `response` has been spoilt. */
export type Perform = (request: ServiceRequest, response: ServerResponse) => Promise<Call>;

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
    return { ...replyTo(request, call, call.receipt), usage, ...trouble };
  };

  const perform: Perform = async ({ tool, args, ...rest }, response) => {
    const call = record({ name: tool, tokens: 0, ...args, ...rest });
    await sleep(call.chain.endsWith("marathon") ? 200 : random.between(5, 150));
    if (!tool.endsWith("look") && luck.between(0, 1) < MISHAP_RATE) {
      call.mishap = luck.pick(Object.keys(MISHAPS));
      MISHAPS[call.mishap](response);
    } else call.answeredAt = clockMs();
    return call;
  };
  const partners = await startPartners(perform);
  const service = await serveJson<ServiceRequest>(async (request, _, response) => {
    const { mishap, receipt } = await perform(request, response);
    if (!mishap) response.end(String(receipt));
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
    env: { TEST_PROVIDER_URL: provider.url, TEST_SERVICE_URL: service.url, ...partners.env },
    calls,
    refusals: provider.refusals,
    troubled: 0,
    close: () => Promise.all([provider.close(), service.close(), partners.close(), receiver.close()]),
  };
  return outside;
}
