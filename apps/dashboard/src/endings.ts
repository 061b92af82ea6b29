import type { StopReason } from "@purser/core";

/** Each stop reason, in a sentence. */
export const ENDINGS: Record<StopReason, string> = {
  done: "It finished.",
  failed: "An agent failed.",
  budget_exhausted: "The budget ran out.",
  deadline: "The deadline passed.",
  deadlock: "Agents were waiting on each other.",
  message_loop: "Messages went round in a loop.",
  no_progress: "A model kept repeating itself.",
  limit_reached: "A limit was reached.",
  rejected: "A call or a result was rejected.",
  cancelled: "It was cancelled.",
  killed: "The kill switch ended it.",
};

/**
 * What became of a run, as every page counts it. "Failed" is the stop reason `failed` and nothing more, so that a count of
 * failures is as long as the list that it links to.
 */
export const OUTCOMES = ["done", "failed", "stopped", "cancelled"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** Takes counts by stop reason. A run that met any kind of limit was `stopped`. */
export function countOutcomes(endings: Record<string, number>): Record<Outcome | "all", number> {
  const { done = 0, failed = 0, cancelled = 0 } = endings;
  const all = Object.values(endings).reduce((sum, value) => sum + value, 0);
  return { all, done, failed, cancelled, stopped: all - done - failed - cancelled };
}
