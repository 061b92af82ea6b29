import {
  type Amounts,
  breakerPolicy,
  type EmbedderEntry,
  encodePayload,
  findEmbedder,
  PurserError,
} from "@purser/core";
import type { Report } from "@purser/store/agent/turns";
import { traceEmbeddings } from "@purser/tracing";
import type { Scope } from "../runtime/scope.js";
import { failed, refused, stepErrorOf, succeeded, type Terms, type Work } from "../runtime/step.js";
import { costOf, holdFor } from "./bound/cost.js";
import { rateOf } from "./bound/rate.js";
import { embeddingTariffOf } from "./bound/tariff.js";
import { classify } from "./reply/failure.js";

/** The tokens that a model may put round a text. */
const FRAMING = 8;
const OPTIONAL_MS = 15_000;

export interface Batch<Value> {
  /** Its agent can do without it, so it gets one short try, and waits for no breaker or pause. */
  isOptional?: true;
  /** The size of each text in UTF-8, which no tokenizer exceeds. */
  sizes: number[];
  /** It may give fewer, if some are no longer wanted. */
  texts(): string[] | Promise<string[]>;
  /** Makes of the vectors what is to be journalled. */
  keep(vectors: number[][], entry: EmbedderEntry): Value | Promise<Value>;
}

/** `cost` is absent if the provider reported no usage. */
export interface Embedded<Value> {
  kept: Value;
  cost?: Amounts;
}

type Reply = { embeddings: number[][]; usage?: { tokens?: number } };

export function holdForTexts(entry: EmbedderEntry, sizes: number[]): Amounts {
  const input = sizes.reduce((sum, size) => sum + size + FRAMING, 0);
  return holdFor({ input, output: 0 }, embeddingTariffOf(entry));
}

/** One request to an embedding model. */
export class EmbedCall<Value> implements Work {
  private entry!: EmbedderEntry;

  constructor(
    private readonly scope: Scope,
    private readonly name: string,
    private readonly batch: Batch<Value>,
  ) {}

  private get timeoutMs(): number {
    return Math.min(
      this.scope.fleet.limits.modelTimeoutMs,
      this.batch.isOptional ? OPTIONAL_MS : Number.POSITIVE_INFINITY,
    );
  }

  terms(): Terms {
    const { fleet, agent } = this.scope;
    try {
      this.entry = findEmbedder(fleet, this.name, `Agent "${agent.role}"`);
    } catch (error) {
      return refused(stepErrorOf(error, "unknown_model"));
    }
    const need = holdForTexts(this.entry, this.batch.sizes);
    const { tokens = 0 } = need;
    const { rateLimit, breaker } = this.entry;
    if (tokens > (rateLimit?.tokensPerMinute ?? tokens)) {
      const message = `These texts may take ${tokens} tokens, and the model "${this.name}" allows ${rateLimit?.tokensPerMinute} a minute. Give fewer, or raise rateLimit.tokensPerMinute.`;
      return refused({ code: "limit_reached", stopReason: "limit_reached", message });
    }
    const message = `The model "${this.name}" has no price, and the catalogue does not know it, so it cannot be held to a usd budget. Give its entry a price.`;
    const policy = breakerPolicy(breaker);
    return {
      need,
      unpriced: need.usd === undefined ? JSON.stringify({ code: "unpriced_model", message }) : undefined,
      rate: rateLimit && rateOf(rateLimit, tokens),
      breaker: policy && this.batch.isOptional ? { ...policy, waitMs: 0 } : policy,
      timeoutMs: this.timeoutMs,
    };
  }

  perform(stop: AbortSignal): Promise<Report> {
    return traceEmbeddings(this.scope.instance, this.entry, async () => {
      const values = await this.batch.texts();
      if (values.length === 0) return this.conclude({ embeddings: [], usage: { tokens: 0 } }, 0);
      const { model, providerOptions } = this.entry;
      const timeout = AbortSignal.timeout(this.timeoutMs);
      const abortSignal = AbortSignal.any([stop, timeout]);
      let reply: Reply;
      try {
        const options = { values: values.map((text) => text.toWellFormed()), providerOptions, abortSignal };
        reply = (await model.doEmbed(options as never)) as Reply;
      } catch (error) {
        if (stop.aborted) return {};
        if (!timeout.aborted) return this.failure(error);
        const message = `The model "${this.name}" took longer than ${this.timeoutMs} ms. Raise limits.modelTimeoutMs.`;
        return { outcome: failed({ code: "model_timeout", message, retryable: true }), health: "failed" };
      }
      return this.conclude(reply, values.length);
    });
  }

  private failure(error: unknown): Report {
    const { kind, message, retryable, billed, retryAfterMs } = classify(error, { hadStarted: false, hadOutput: false });
    const cost = billed === "nothing" ? {} : undefined;
    // With no outcome the step stays open, so waiting out a rate limit uses no attempt.
    if (kind === "pace" && !this.batch.isOptional) return { cost, pause: { ms: retryAfterMs } };
    const remedy = kind === "overflow" ? " Give it shorter texts, or lower its entry's maxEmbeddingsPerCall." : "";
    const said = `The model "${this.name}" failed: ${message}${remedy}`;
    const outcome = failed({ code: "model_failed", message: said, retryable });
    const pause = retryAfterMs === undefined || this.batch.isOptional ? undefined : { ms: retryAfterMs };
    return { cost, outcome, pause, health: kind === "provider" ? "failed" : undefined };
  }

  private async conclude({ embeddings, usage: reported }: Reply, count: number): Promise<Report> {
    const { tokens: input = Number.NaN } = reported ?? {};
    // With no usage, the whole hold is booked as an estimate. No text is free, so a count of 0 is none either.
    const isCounted = Number.isSafeInteger(input) && input >= Math.min(count, 1);
    const usage = isCounted ? { input, output: 0, cacheRead: 0, cacheWrite: 0 } : undefined;
    const cost = usage && costOf(usage, embeddingTariffOf(this.entry));
    try {
      const isVector = (vector: number[]): boolean =>
        vector?.length > 0 && vector.length === embeddings[0]?.length && vector.every(Number.isFinite);
      if (embeddings?.length !== count || !embeddings.every(isVector))
        throw new PurserError(
          "model_failed",
          `The model "${this.name}" did not give one vector for each text. Check its provider.`,
        );
      const value: Embedded<Value> = { kept: await this.batch.keep(embeddings, this.entry), cost };
      const json = encodePayload(value, `The reply of the model "${this.name}"`, this.scope.fleet.limits);
      return { cost, usage, outcome: succeeded(json), health: "ok" };
    } catch (error) {
      return { cost, usage, outcome: failed(stepErrorOf(error, "model_failed")) };
    }
  }
}
