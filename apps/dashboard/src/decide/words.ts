import type { Approval, Decision } from "@purser/core";
import { visible } from "../format.js";
import type { Tone } from "../ui/parts.js";

const TITLES: Record<string, (approval: Approval) => string> = {
  tool: ({ agent, tool }) => `${agent} wants to call ${tool}`,
  conflict: ({ agent }) => `${agent} needs a conflict settled`,
  unknown_outcome: ({ agent, tool }) => `${agent} was interrupted while calling ${tool}`,
  budget: ({ agent }) => `${agent} needs more budget`,
};

export function titleOf(approval: Approval): string {
  return visible(TITLES[approval.kind]?.(approval) ?? `${approval.agent || "An agent"} has a question`);
}

/** Such as "approved with edits". */
export function verdictOf({ kind }: Approval, { approved, lapsed, retry, result, args }: Decision): string {
  if (lapsed) return lapsed;
  if (!approved) return kind === "unknown_outcome" ? "given up" : "rejected";
  if (retry) return "called again";
  if (args !== undefined) return "approved with edits";
  if (result === undefined || kind === "budget") return "approved";
  return kind === "conflict" ? "settled" : "given a result";
}

export function verdictBy(approval: Approval, decision: Decision): string {
  return visible(`${verdictOf(approval, decision)}${decision.by ? ` by ${decision.by}` : ""}`);
}

export const toneFor = ({ approved, lapsed }: Decision): Tone => (lapsed ? "plain" : approved ? "good" : "bad");
