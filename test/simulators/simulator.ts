import { EventEmitter, once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { serveJson } from "../support/http.js";
import { answerText, generate } from "./answer.js";
import { type Bill, NO_USAGE, totalOf } from "./bill.js";
import { type Call, newCall } from "./call.js";
import { findModel } from "./catalogue.js";
import { answerEmbedding, type EmbeddingCall, type EmbeddingReply, ENDPOINTS } from "./embeddings.js";
import { type Failure, type Format, type Memory, Refused, refuse } from "./format.js";
import { anthropic } from "./formats/anthropic.js";
import { bedrock } from "./formats/bedrock.js";
import { google } from "./formats/google.js";
import { compatible, openAiChat, xai } from "./formats/openai-chat.js";
import { openAiResponses } from "./formats/openai-responses.js";
import { play, sendError } from "./play.js";
import { type Lookup, PromptCache } from "./prompt-cache.js";
import type { ErrorKind, Reply } from "./reply.js";
import type { Json, Request } from "./request.js";
import { schemaViolation } from "./schemas.js";
import { inputBlocks } from "./tokens.js";

/** The first whose path matches serves the request. */
const FORMATS = [anthropic, openAiResponses, openAiChat, xai, compatible, google, bedrock];

export interface Refusal {
  format: Format["name"];
  /** Such as "context-window", "schema" or "signature". "script" is the test's own mistake. */
  rule: string;
  status: number;
  message: string;
  body: Json;
}

export interface Simulator {
  url: string;
  /** Every request that was accepted, answered or not. */
  calls: Call[];
  /** The same for embeddings. */
  embeddings: EmbeddingCall[];
  /** Every request that was refused. It costs nothing, and the script does not see it. */
  refusals: Refusal[];
  /** The total of `calls` and `embeddings`. */
  readonly bill: Bill;
  /** Replace it to script the replies; await a gate in it to hold one. `number` counts from 1. */
  respond(call: Call, number: number): Reply | Promise<Reply>;
  respondToEmbedding(call: EmbeddingCall, number: number): EmbeddingReply | Promise<EmbeddingReply>;
  /** While this is set, it is every model's context window. */
  contextTokens?: number;
  /** Resolves with the call of that number, once it has arrived. */
  called(number: number): Promise<Call>;
  /** Forgets the items that OpenAI's Responses API has stored, as it does after 30 days. */
  expireStoredItems(): void;
  expireCache(): void;
  close(): Promise<void>;
}

/** Serves every format on one loopback port. `models.ts` has the path of each. */
export async function startSimulator(options: Pick<Simulator, "contextTokens"> = {}): Promise<Simulator> {
  const cache = new PromptCache();
  const memory: Memory = { items: new Map(), pausedTexts: new Set() };
  const arrivals = new EventEmitter().setMaxListeners(0);

  function sizesOf({ spec, maxOutputTokens = 0 }: Request, input: number) {
    const window = sim.contextTokens ?? spec.contextTokens;
    return { input, output: maxOutputTokens, window, limit: Math.min(window, spec.maxInputTokens ?? window) };
  }

  function admit(format: Format, body: Json, { url = "", headers }: IncomingMessage): [Request, Lookup] {
    const idInPath = format.path.exec(url)?.[1];
    if (!idInPath && !body.stream) refuse("not-simulated", "The simulator only streams.");
    const id = idInPath ? decodeURIComponent(idInPath) : body.model;
    const spec = findModel(format.provider, id);
    if (!spec) throw new Refused("model", format.unknownModel(id));
    const request = { ...format.read(body, spec, memory), body, headers, spec };
    format.check(request, memory);
    const lookup = cache.lookUp(inputBlocks(request), spec);
    const sizes = sizesOf(request, lookup.usage.input);
    if (sizes.input + (format.reservesOutput?.(spec) ? sizes.output : 0) > sizes.limit) {
      throw new Refused("context-window", format.overflow(sizes, spec));
    }
    return [request, lookup];
  }

  async function answerCall(format: Format, request: Request, lookup: Lookup, response: ServerResponse): Promise<void> {
    const closed = new Promise((resolve) => response.on("close", resolve)).then(() => {
      if (call.outcome === "open") call.outcome = "hung-up";
    });
    const call = newCall(request, format, closed);
    call.usage = { ...NO_USAGE, ...lookup.usage, ...request.spec.fixedUsage };
    const number = sim.calls.push(call);
    arrivals.emit("call");
    const reply: Reply = { usage: request.spec.fixedUsage, ...(await sim.respond(call, number)) };

    const sizes = sizesOf(request, lookup.usage.input);
    const failureOf = (kind: ErrorKind): Failure =>
      kind === "overflow"
        ? format.overflow({ ...sizes, input: Math.max(sizes.input, sizes.limit + 1) }, request.spec)
        : format.failures[kind];
    const failCall = (): void => {
      call.usage = NO_USAGE;
      if (call.outcome === "open") call.outcome = "failed";
    };
    if (reply.error || reply.status) {
      const message = String(reply.text ?? "refused");
      const failure = reply.error ? failureOf(reply.error) : { status: reply.status as number, message };
      failCall();
      return sendError(response, format, { ...failure, headers: { ...failure.headers, ...reply.headers } });
    }

    const answer = generate(
      reply,
      request,
      number,
      request.spec.hasOwnOutputWindow ? Infinity : sizes.window - sizes.input,
    );
    const isWhole = answer.finish === "stop" && !(reply.cut || reply.stall || reply.streamError);
    const isConstrained = request.isStrict && isWhole && !reply.ignoresSchema;
    const violation = isConstrained && schemaViolation(request.outputSchema, answerText(answer));
    if (violation) {
      failCall();
      refuse("script", `The request's strict schema rules out the scripted answer: ${violation}.`);
    }
    lookup.commit();
    const failure = reply.streamError && failureOf(reply.streamError);
    await play({ response, format, memory, request, call, reply, answer, failure });
  }

  const server = await serveJson<Json>(async (body, incoming, response) => {
    const { url = "" } = incoming;
    const endpoint = ENDPOINTS.find(({ path }) => path.test(url));
    const format = endpoint?.format ?? FORMATS.find(({ path }) => path.test(url));
    if (!format) return void response.writeHead(404).end();
    try {
      if (endpoint)
        await answerEmbedding(endpoint, { url, body }, response, (call) =>
          sim.respondToEmbedding(call, sim.embeddings.push(call)),
        );
      else await answerCall(format, ...admit(format, body, incoming), response);
    } catch (error) {
      if (!(error instanceof Refused)) {
        response.destroy();
        throw error;
      }
      const { rule, failure } = error;
      sim.refusals.push({ format: format.name, rule, status: failure.status, message: failure.message, body });
      if (endpoint || rule !== "context-window" || !format.overflowStream) return sendError(response, format, failure);
      response.writeHead(200, { "content-type": format.contentType }).end(format.overflowStream(failure, body.model));
    }
  });

  const sim: Simulator = {
    ...server,
    ...options,
    calls: [],
    embeddings: [],
    refusals: [],
    get bill() {
      return totalOf([...sim.calls, ...sim.embeddings]);
    },
    respond: () => ({ text: "ok" }),
    respondToEmbedding: () => ({}),
    async called(number) {
      while (sim.calls.length < number) await once(arrivals, "call");
      return sim.calls[number - 1] as Call;
    },
    expireStoredItems: () => memory.items.clear(),
    expireCache: () => cache.clear(),
  };
  return sim;
}
