import { z } from "zod";
import { type BreakerOptions, breakerSchema } from "./breaker.js";
import type { ModelRequest } from "./messages.js";
import { type RetryOptions, retrySchema } from "./retry.js";
import { functionSchema } from "./validate.js";

/** Any AI SDK language model. Stated by shape, so that it matches whichever version of the SDK a provider uses. */
export interface LanguageModel {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

/** Dollars per million tokens. Cache reads and writes cost the same as `input` unless given. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** Shared by all of the fleet's workers. A call over it waits, holding no worker. What is left out is unlimited. */
export interface RateLimit {
  requestsPerSecond?: number;
  requestsPerMinute?: number;
  /** Input and output. A call counts as its hold until its usage is known. */
  tokensPerMinute?: number;
  /** Calls in flight at once. */
  concurrency?: number;
}

export interface ModelEntry {
  model: LanguageModel;
  /** Needed wherever a `usd` budget applies. Default: none. */
  price?: Price;
  /** Sizes the hold. Default: an upper bound from the request's bytes. A count that is too low allows an overrun. */
  countInputTokens?: (request: ModelRequest) => number | PromiseLike<number>;
  /** Default: 4,096. Every call holds this much, so a large value needs a large budget. */
  maxOutputTokens?: number;
  /** The size of its context window. A conversation is compacted as it nears this. Default: once it is refused. */
  contextTokens?: number;
  /** Set cache breakpoints for providers that need them. Default: true, unless a `price` leaves out `cacheWrite`. */
  cache?: boolean;
  /** Default: none. */
  providerOptions?: Record<string, Record<string, unknown>>;
  /** Default: 3 attempts, for failures that may pass. */
  retry?: RetryOptions;
  /** Each role that uses the model has a breaker of its own. `false` for none. Default: on. */
  breaker?: BreakerOptions | false;
  /** Another of the fleet's models, used while this one's breaker is open. Default: none. */
  fallback?: string;
  /** Default: none. */
  rateLimit?: RateLimit;
}

export const DEFAULT_MAX_OUTPUT_TOKENS = 4_096;

const rate = z.number().nonnegative().max(1_000_000);
const most = z.int().positive().optional();
export const modelEntrySchema = z.strictObject({
  model: z.custom<LanguageModel>(
    (model) => ["v3", "v4"].includes((model as Partial<LanguageModel> | undefined)?.specificationVersion ?? ""),
    { error: 'expected an AI SDK language model of specification V3 or V4, such as anthropic("claude-haiku-4-5")' },
  ),
  price: z
    .strictObject({ input: rate, output: rate, cacheRead: rate.optional(), cacheWrite: rate.optional() })
    .optional(),
  countInputTokens: functionSchema.optional(),
  maxOutputTokens: z.int().positive().optional(),
  contextTokens: most,
  cache: z.boolean().optional(),
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
  retry: retrySchema.optional(),
  breaker: breakerSchema.optional(),
  fallback: z.string({ error: "expected the name of one of the fleet's models" }).optional(),
  rateLimit: z
    .strictObject({ requestsPerSecond: most, requestsPerMinute: most, tokensPerMinute: most, concurrency: most })
    .optional(),
});
