import { userInfo } from "node:os";
import type { DecisionInput } from "@purser/client";
import { type Approval, messageOf, PurserError, parseExactly } from "@purser/core";

export function osUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container often runs under an id that has no name.
    return `uid ${process.getuid?.()}`;
  }
}

export function parseResult(json: string): unknown {
  try {
    return parseExactly(json, "invalid_decision", "The result");
  } catch (error) {
    if (error instanceof PurserError) throw error;
    throw new PurserError(
      "invalid_decision",
      `The result is not JSON (${messageOf(error)}). Give one JSON value; plain text needs double quotes.`,
    );
  }
}

export function promptFor({ kind }: Approval): string {
  if (kind === "conflict") return "Confirm the leader? (yes/result <JSON>/no) ";
  return kind === "unknown_outcome" ? "result <JSON>, retry or reject? " : "Approve? (yes/no) ";
}

/** What a typed line decides. There is no default: anything else throws, with what to type. */
export function parseAnswer({ kind }: Approval, line: string): DecisionInput {
  const answer = line.trim();
  const takesResult = kind === "conflict" || kind === "unknown_outcome";
  if (takesResult && /^result\s/i.test(answer)) return { result: parseResult(answer.slice("result".length)) };
  if (kind !== "unknown_outcome") {
    if (/^(y|yes|n|no)$/i.test(answer)) return { approved: /^y/i.test(answer) };
    throw new PurserError(
      "invalid_decision",
      kind === "conflict"
        ? 'Type "yes" to confirm the leader, "result" and another conclusion, or "no" to leave it unsettled.'
        : "Type yes or no.",
    );
  }
  if (/^retry$/i.test(answer)) return { retry: true };
  if (/^reject$/i.test(answer)) return { approved: false };
  throw new PurserError(
    "invalid_decision",
    'Type "result" and what it returned if the call had its effect, "retry" to make it again, or "reject" to fail it.',
  );
}
