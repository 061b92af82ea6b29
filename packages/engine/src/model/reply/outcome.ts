import type { CompactionPlan } from "@purser/agents";
import { type Amounts, DIMENSIONS, textOf } from "@purser/core";
import type { StepError } from "@purser/store/agent/steps";
import type { ModelFailure } from "./failure.js";
import type { Streamed } from "./stream.js";

/** Why a model call failed, with what is to be done about it. That is decided once, and journalled here. */
export interface ModelError extends StepError {
  fallsBack?: true;
  compaction?: { plan: CompactionPlan | null; isEarly: boolean };
}

/** The output limit of one try. `lowered` is its hold, if that was less than its `need`. */
export interface Allowance {
  limit: number;
  need: Amounts;
  lowered: Amounts | undefined;
}

function cutOff(name: string, { usage, content }: Streamed, { limit, need, lowered }: Allowance): StepError {
  const dimension = lowered && DIMENSIONS.find((one) => (lowered[one] ?? 0) < (need[one] ?? 0));
  if (dimension)
    return { code: "budget_exhausted", message: "", dimension, need: need[dimension], left: lowered[dimension] };
  const onlyThought = textOf(content) === "" && (usage?.reasoning || content.some(({ type }) => type === "reasoning"));
  const remedy = onlyThought
    ? "It spent them on reasoning. Raise maxOutputTokens, or lower its effort."
    : "Raise maxOutputTokens, or ask for less.";
  return {
    code: "output_cut_off",
    message: `The model "${name}" was cut off at its limit of ${limit} output tokens. ${remedy}`,
  };
}

/** Why a reply that came to an end is no answer, if it is none. Asking again would buy the same, so none of these is retried. */
export function shortfallOf(name: string, streamed: Streamed, allowance: Allowance): StepError | undefined {
  const partial = textOf(streamed.content) || undefined;
  switch (streamed.ending) {
    case "cut_off":
      return { ...cutOff(name, streamed, allowance), partial };
    case "window_full": {
      const message = `The model "${name}" filled its context window before its reply was whole. Give it less to read, or set its contextTokens.`;
      return { code: "output_cut_off", message, partial };
    }
    case "refused": {
      const message = `The model "${name}" refused, or its provider's filter stopped it. Change the task, or use another model.`;
      return { code: "model_refused", message, partial };
    }
    default:
      return undefined;
  }
}

export function errorOfFailure(
  name: string,
  { kind, message, retryable }: ModelFailure,
  plan: () => CompactionPlan | undefined,
): ModelError {
  const error = { code: "model_failed", message: `The model "${name}" failed: ${message}`, retryable };
  if (kind === "quota") return { ...error, fallsBack: true };
  if (kind !== "overflow") return error;
  return { ...error, code: "context_overflow", compaction: { plan: plan() ?? null, isEarly: false } };
}
