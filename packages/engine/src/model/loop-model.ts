import { type CallHints, ContextOverflow, type LoopModel, type Reply, Steered } from "@purser/agents";
import {
  breakerPolicy,
  DEFAULT_MAX_OUTPUT_TOKENS,
  digest,
  findModel,
  type Message,
  type ModelEntry,
  type ModelSettings,
  settingsOf,
} from "@purser/core";
import { attemptWithRetries, decided, type Scope } from "../runtime/scope.js";
import { errorOf, type Naming, type Terms } from "../runtime/step.js";
import { ModelCall } from "./call.js";
import { MessageHashes } from "./prepare/hashes.js";
import { nextKey } from "./prepare/history.js";
import type { ModelError } from "./reply/outcome.js";
import type { Recorded } from "./reply/record.js";

const DEFAULT_ATTEMPTS = 3;
const MIN_STINT_MS = 1_000;

/** A call's way along a chain of fallbacks. */
interface Passage {
  round: number;
  /** A model earlier in the chain was passed over for its breaker, which may close before this one's. */
  metBreaker?: boolean;
}

/** A call waits for a breaker only at the end of its chain, and after each cooldown it tries the chain's start again. */
function breakerOf(entry: ModelEntry, { round, metBreaker }: Passage): Terms["breaker"] {
  const policy = breakerPolicy(entry.breaker);
  if (!policy || (entry.fallback === undefined && !metBreaker)) return policy;
  if (entry.fallback !== undefined) return { ...policy, waitMs: 0 };
  const stintMs = Math.max(policy.cooldownMs, MIN_STINT_MS);
  const leftMs = policy.waitMs - (round - 1) * stintMs;
  return { ...policy, waitMs: Math.min(stintMs, leftMs), startsOver: leftMs > stintMs || undefined };
}

/** One of the fleet's models, as a loop calls it. `settings` are nearer than those of its entry. */
export function loopModel(
  scope: Scope,
  name: string,
  settings: ModelSettings,
  { isQuiet = false, naming }: { isQuiet?: boolean; naming?: Naming } = {},
): LoopModel {
  const { fleet, agent } = scope;
  const { counts } = scope.conversations;
  const entryOf = (model: string): ModelEntry => findModel(fleet, model, `Agent "${agent.role}"`);
  const outputOf = (entry: ModelEntry): number =>
    settings.maxOutputTokens ?? entry.maxOutputTokens ?? DEFAULT_MAX_OUTPUT_TOKENS;
  const sent = new MessageHashes();
  const hashed = new WeakMap<Message, string>();
  function hashOf(message: Message): string {
    if (!hashed.has(message)) hashed.set(message, digest(message));
    return hashed.get(message) as string;
  }

  async function call(
    model: string,
    given: Parameters<LoopModel["call"]>[0],
    hints: CallHints,
    passage: Passage = { round: 1 },
  ): Promise<Reply> {
    const entry = entryOf(model);
    const request = { ...given, ...settingsOf(entry, settings), maxOutputTokens: outputOf(entry) };
    // The user's stop sequences are for the user's prompts, and would cut a summary or a ruling short.
    if (hints.isQuiet) request.stopSequences = undefined;
    const hashes = request.messages.map(hashOf);
    const prefix = hints.shared ? digest([model, { ...given, messages: hashes.slice(0, hints.shared) }]) : undefined;
    const hash = digest([model, entry.model.provider, entry.model.modelId]).slice(0, 12);
    const label = `model ${model}`;
    const isOptional = hints.isOptional || undefined;
    const breaker = breakerOf(entry, passage);
    const impatient = breaker && { ...breaker, waitMs: 0, startsOver: undefined };
    const callee = { name: model, entry, hash, breaker: isOptional ? impatient : breaker };
    const work = new ModelCall(scope, callee, request, hints, sent);
    const outcome = await attemptWithRetries(scope, isOptional ? 1 : (entry.retry?.attempts ?? DEFAULT_ATTEMPTS), {
      label,
      // The system prompt and tools are left out, so that a deploy may reword them without parking live runs.
      fingerprint: hashes,
      naming,
      request: { kind: "call", capability: { kind: "model", name: model }, prefix, isOptional },
      work,
    });
    if (!work.wasMade && !outcome.error) scope.requests.noteReplay();
    if (!outcome.error) {
      const messages = outcome.messages?.map(({ message }) => message);
      if (messages && outcome.value === undefined) throw new Steered(messages);
      const reply = outcome.value as Recorded;
      // A reply of format 1 does not name what was counted, but that was the request as it was asked.
      const ofFormat1 =
        !reply.ending && reply.usage ? [{ key: hashes.reduce(nextKey, hash), tokens: reply.usage.input }] : [];
      counts.learn(reply.counts ?? ofFormat1);
      counts.noteReasoning(hash, reply.reasoning ?? 0);
      return messages ? { ...reply, messages } : reply;
    }
    const error: ModelError = outcome.error;
    const { code, message, compaction, fallsBack, startsOver } = error;
    if (startsOver) return call(name, given, hints, { round: passage.round + 1 });
    const hasFallback = entry.fallback !== undefined;
    if (
      (fallsBack || code === "breaker_open") &&
      (scope.isFormat1 ? hasFallback : await decided(scope, "fallback", hasFallback))
    )
      return call(entry.fallback ?? model, given, hints, {
        ...passage,
        metBreaker: passage.metBreaker || code === "breaker_open",
      });
    throw code === "context_overflow"
      ? new ContextOverflow(message, compaction?.plan, compaction?.isEarly ?? false)
      : errorOf(label, error);
  }

  const entry = entryOf(name);
  return {
    call: (request, hints) => call(name, request, { isQuiet, ...hints }),
    maxOutputTokens: outputOf(entry),
    contextTokens: entry.contextTokens,
  };
}
