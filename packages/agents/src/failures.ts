import { AgentFailedError, BudgetExhaustedError, isUnknownOutcome, messageOf, PurserError } from "@purser/core";

/** A model cannot mend these by trying something else; after an unknown outcome it must not try the same. */
export function endsTheLoop(error: unknown): boolean {
  if (isUnknownOutcome(error) || error instanceof BudgetExhaustedError) return true;
  return error instanceof PurserError && error.code === "limit_reached";
}

export function describeFailure(error: unknown): unknown {
  if (!(error instanceof AgentFailedError) || error.partial === undefined) return messageOf(error);
  return { error: error.message, partial: error.partial };
}
