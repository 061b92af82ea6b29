import { type AgentFailedError, type Budget, isUnknownOutcome, PurserError } from "@purser/core";
import type { TaskResult } from "./types.js";

type Thrown = Partial<AgentFailedError>;

const fieldsOf = (error: unknown): Thrown => (error ?? {}) as Thrown;

export function invalidTeam(role: string, problem: string): PurserError {
  return new PurserError("invalid_definition", `Team "${role}" ${problem}`);
}

export function overLimit(role: string, problem: string, option: string): PurserError {
  return new PurserError("limit_reached", `Team "${role}" ${problem}. Raise its ${option}, or ask for less.`, {
    stopReason: "limit_reached",
  });
}

/** Whether the team's money has run out, as opposed to only the part that was `carved` for one task. */
export function isOutOfMoney(error: unknown, carved: Budget = {}): boolean {
  const { code, stopReason, error: cause } = fieldsOf(error);
  if (code === "budget_exhausted" || cause?.cap) return true;
  return stopReason === "budget_exhausted" && !(cause?.dimension && carved[cause.dimension] !== undefined);
}

const codeOf = (error: unknown): string | undefined => fieldsOf(error).error?.code ?? fieldsOf(error).code;

const wasStopped = (error: unknown): boolean =>
  ["rejected", "cancelled", "killed"].includes(fieldsOf(error).stopReason ?? "");

/** The gravest of these that forbids another go: it may have left an effect, or someone meant it to stop. */
export function finalAmong(errors: unknown[]): Thrown | undefined {
  const wasNotUndone = (error: unknown): boolean => codeOf(error) === "compensation_failed";
  return (errors.find(isUnknownOutcome) ?? errors.find(wasStopped) ?? errors.find(wasNotUndone)) as Thrown | undefined;
}

/** Whether the fault lies with one task, so that the team can go on without it. */
export function isTaskFailure(error: unknown, carved?: Budget): boolean {
  // As a result it would reach a model, or be part of an output that a check refuses, and so be tried again.
  if (isUnknownOutcome(error)) return false;
  return ["agent_failed", "invalid_input"].includes(fieldsOf(error).code ?? "") && !isOutOfMoney(error, carved);
}

export function failed(from: string, error: unknown): TaskResult<never> {
  const { stopReason = "failed", error: cause, code = "handler_failed", message = "" } = fieldsOf(error);
  return { from, error: { stopReason, code: cause?.code ?? code, message: cause?.message ?? message } };
}
