// The providers' embedding endpoints. They answer in one piece, and take their errors' envelopes from the chat formats.
import { hash } from "node:crypto";
import type { ServerResponse } from "node:http";
import { NO_USAGE, type Usage } from "./bill.js";
import { type Format, Refused, refuse } from "./format.js";
import { bedrock } from "./formats/bedrock.js";
import { google } from "./formats/google.js";
import { compatible, openAiChat } from "./formats/openai-chat.js";
import { sendError } from "./play.js";
import type { ErrorKind, Reply } from "./reply.js";
import type { Json } from "./request.js";
import { countTokens } from "./tokens.js";

/** A request that the provider accepted. */
export interface EmbeddingCall {
  model: string;
  texts: string[];
  dimensions: number;
  /** What has been billed. */
  usage: Usage;
  usd: number;
}

export interface EmbeddingReply extends Pick<Reply, "status" | "headers"> {
  error?: Exclude<ErrorKind, "overflow">;
  /** The message, with a `status`. */
  text?: string;
  /** Null reports none. The call is billed all the same. */
  usage?: null;
  /** Replaces the simulator's own. */
  vectors?: number[][];
}

export interface Endpoint {
  /** Its first group, if it has one, is the model's id. */
  path: RegExp;
  format: Format;
  /** Prices are in dollars per million tokens. */
  models: Record<string, { price: number; dimensions: number }>;
  /** Throws `Refused`. */
  read(body: Json): { texts: string[]; dimensions?: number };
  write(vectors: number[][], tokens: number | undefined, model: string): unknown;
}

const tokensIn = (texts: string[]): number => texts.reduce((sum, text) => sum + countTokens(text), 0);

/** The same for the same text, and exact in 32 bits. */
export function vectorOf(text: string, dimensions: number): number[] {
  const bytes = hash("sha256", text, "buffer");
  return Array.from({ length: dimensions }, (_, index) => bytes.readInt8(index % bytes.length) / 128);
}

const writeList: Endpoint["write"] = (vectors, tokens, model) => ({
  object: "list",
  model,
  data: vectors.map((embedding, index) => ({ object: "embedding", index, embedding })),
  usage: tokens === undefined ? undefined : { prompt_tokens: tokens, total_tokens: tokens },
});

// https://platform.openai.com/docs/api-reference/embeddings/create
const openAi: Endpoint = {
  path: /^\/openai\/embeddings$/,
  format: openAiChat,
  models: {
    "text-embedding-3-small": { price: 0.02, dimensions: 1_536 },
    "text-embedding-3-large": { price: 0.13, dimensions: 3_072 },
    "text-embedding-ada-002": { price: 0.1, dimensions: 1_536 },
  },
  read({ model, input, dimensions }) {
    const texts: string[] = [input].flat();
    const invalid = "'$.input' is invalid. Please check the API reference.";
    if (texts.length === 0 || texts.some((text) => typeof text !== "string" || text === "")) refuse("empty", invalid);
    if (texts.length > 2_048) refuse("count", invalid);
    if (texts.some((text) => countTokens(text) > 8_192))
      refuse("context-window", "This model's maximum context length is 8192 tokens. Please reduce your prompt.");
    const tokens = tokensIn(texts);
    if (tokens > 300_000)
      refuse("tokens", `Requested ${tokens} tokens, max 300000 tokens per request`, { code: "max_tokens_per_request" });
    if (dimensions !== undefined && model.endsWith("ada-002"))
      refuse("dimensions", "This model does not support specifying dimensions.");
    return { texts, dimensions };
  },
  write: writeList,
};

// Text Embeddings Inference, at its default batch size: https://github.com/Zoo-Code-Org/Zoo-Code/issues/335
const local: Endpoint = {
  path: /\/embeddings$/,
  format: compatible,
  models: { "local-embedder": { price: 0, dimensions: 384 } },
  read({ input }) {
    const texts: string[] = [input].flat();
    if (texts.length === 0 || texts.includes("")) refuse("empty", "`inputs` cannot be empty");
    if (texts.length > 32) refuse("count", `batch size ${texts.length} > maximum allowed batch size 32`, {}, 422);
    // https://github.com/huggingface/text-embeddings-inference/issues/356
    if (texts.some((text) => countTokens(text) > 512))
      refuse("context-window", "Input validation error: `inputs` must have less than 512 tokens.", {}, 413);
    return { texts };
  },
  write: writeList,
};

function readContents(requests: Json[]): ReturnType<Endpoint["read"]> {
  // https://github.com/langchain-ai/langchainjs/issues/4491
  if (requests.length > 100)
    refuse("count", "* BatchEmbedContentsRequest.requests: at most 100 requests can be in one batch");
  const texts = requests.map(({ content }) => content.parts.map(({ text }: Json) => text).join(""));
  if (texts.length === 0 || texts.includes(""))
    refuse("empty", "* EmbedContentRequest.content: contains an empty Part.");
  return { texts, dimensions: requests[0]?.outputDimensionality };
}

// The Google package reads no usage from either of these.
const gemini = { format: google, models: { "gemini-embedding-001": { price: 0.15, dimensions: 3_072 } } };
const geminiOne: Endpoint = {
  ...gemini,
  path: /\/models\/([^/:]+):embedContent$/,
  read: (body) => readContents([body]),
  write: ([values]) => ({ embedding: { values } }),
};
const geminiMany: Endpoint = {
  ...gemini,
  path: /\/models\/([^/:]+):batchEmbedContents$/,
  read: ({ requests }) => readContents(requests),
  write: (vectors) => ({ embeddings: vectors.map((values) => ({ values })) }),
};

// https://docs.aws.amazon.com/bedrock/latest/userguide/titan-embedding-models.html
const titan: Endpoint = {
  path: /\/model\/([^/]+)\/invoke$/,
  format: bedrock,
  models: { "amazon.titan-embed-text-v2:0": { price: 0.02, dimensions: 1_024 } },
  read({ inputText, dimensions }) {
    if (typeof inputText !== "string" || inputText === "")
      refuse("empty", "Malformed input request: expected minLength: 1");
    if (inputText.length > 50_000) refuse("context-window", "Malformed input request: expected maxLength: 50000");
    // https://github.com/aws-samples/amazon-bedrock-workshop/issues/136
    const tokens = countTokens(inputText);
    if (tokens > 8_192)
      refuse("context-window", `Too many input tokens. Max input tokens: 8192, request input token count: ${tokens}`);
    if (![undefined, 256, 512, 1_024].includes(dimensions)) refuse("dimensions", "Malformed input request: dimensions");
    return { texts: [inputText], dimensions };
  },
  write: ([embedding], inputTextTokenCount) => ({ embedding, inputTextTokenCount }),
};

/** The first whose path matches serves the request. */
export const ENDPOINTS = [openAi, local, geminiOne, geminiMany, titan];

/** `accept` records the call, and gives the script's reply. Throws `Refused`. */
export async function answerEmbedding(
  { path, format, models, read, write }: Endpoint,
  { url, body }: { url: string; body: Json },
  response: ServerResponse,
  accept: (call: EmbeddingCall) => EmbeddingReply | Promise<EmbeddingReply>,
): Promise<void> {
  const model = decodeURIComponent(path.exec(url)?.[1] ?? body.model);
  const spec = models[model];
  if (!spec) throw new Refused("model", format.unknownModel(model));
  const { texts, dimensions = spec.dimensions } = read(body);
  const input = tokensIn(texts);
  // Billed from the start, so that a caller that hangs up pays too.
  const call = { model, texts, dimensions, usage: { ...NO_USAGE, input }, usd: (input * spec.price) / 1e6 };
  const { error, status, text = "refused", headers, usage, vectors } = await accept(call);
  if (error || status) {
    Object.assign(call, { usage: NO_USAGE, usd: 0 });
    const failure = error ? format.failures[error] : { status: status as number, message: text };
    return sendError(response, format, { ...failure, headers: { ...failure.headers, ...headers } });
  }
  const reply = write(
    vectors ?? texts.map((one) => vectorOf(one, dimensions)),
    usage === null ? undefined : input,
    model,
  );
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
}
