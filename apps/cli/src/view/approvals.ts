import type { Approval, Claim, Decision } from "@purser/core";
import type { DecidedApproval } from "@purser/store/agent/decided";
import type { Advise } from "../advice.js";
import { formatTime, indented } from "./format.js";

const ASKS: Partial<Record<Approval["kind"], string>> = {
  unknown_outcome: "asks about an interrupted call",
  conflict: "asks you to settle a conflict",
  budget: "asks for more budget",
};

/** The conclusion is JSON, and whole, so that it can be given back as the result. */
function claimLines({ agent, conclusion, confidence, basis, model, evidence = [] }: Claim): string[] {
  const details = Object.entries({ confidence, basis, model }).filter(([, value]) => value !== undefined);
  const about = details.length > 0 ? ` (${details.map(([label, value]) => `${label}: ${value}`).join(", ")})` : "";
  const cited = evidence.map(({ ref, asOf }) => `cites ${ref}${asOf ? `, as of ${asOf}` : ""}`);
  return [
    `${agent} claims ${JSON.stringify(conclusion)}${about}`,
    ...indented(cited.length > 0 ? cited : ["cites nothing"]),
  ];
}

function factsIn(summary: Approval["summary"]): string[] {
  return typeof summary === "string"
    ? [summary]
    : Object.entries(summary).map(([label, value]) => `${label}: ${value}`);
}

/** All that a person needs in order to decide. What an agent wrote is indented, so it cannot pass for Purser's words. */
export function questionLines({ id, kind, agent, tenant, summary, tool, args, expiresAt }: Approval): string[] {
  // The summary is the fleet's own account of the call, so the arguments are shown too, and whole.
  const call = tool ? `${tool}(${JSON.stringify(args, null, 2) ?? ""})`.split("\n") : [];
  const claims = kind === "conflict" ? (args as { claims: Claim[] }).claims.flatMap(claimLines) : [];
  const asks = ASKS[kind] ?? "asks for approval";
  const whose = tenant === undefined ? "" : `tenant ${JSON.stringify(tenant)}, `;
  return [
    `${agent} ${asks} (${id}, ${whose}open until ${formatTime(expiresAt)}):`,
    ...indented([...factsIn(summary), ...call, ...claims]),
  ];
}

export function commandLines({ id, kind, budget }: Approval, advise: Advise): string[] {
  if (budget) {
    return [
      `To add that much:   ${advise("approve", id)}`,
      `For another amount: ${advise("approve", id, "--result", `{"${budget.dimension}":AMOUNT}`)}`,
      `To add nothing:     ${advise("reject", id)}`,
    ];
  }
  if (kind === "conflict") {
    return [
      `To confirm the leader:  ${advise("approve", id)}`,
      `For another conclusion: ${advise("approve", id, "--result", "JSON")}`,
      `To leave it unsettled:  ${advise("reject", id)}`,
    ];
  }
  if (kind !== "unknown_outcome") return [`Approve: ${advise("approve", id)}`, `Reject:  ${advise("reject", id)}`];
  return [
    `If it had its effect: ${advise("approve", id, "--result", "JSON")}`,
    `To make it again:     ${advise("approve", id, "--retry")}`,
    `To fail it:           ${advise("reject", id)}`,
  ];
}

/** Ends a sentence that begins with a question's id and "was". */
export function verdictOf({ approved, by, reason, result, retry, args, answer, lapsed }: Decision): string {
  if (lapsed) return lapsed === "expired" ? "left unanswered, and expired" : "withdrawn";
  const yes = retry ? "approved for a retry" : result === undefined ? "approved" : "given a result";
  const edit = args === undefined ? "" : `, with the arguments ${JSON.stringify(args)}`;
  const words = answer === undefined ? "" : `, with the answer ${JSON.stringify(answer)}`;
  return `${approved ? yes : "rejected"}${by ? ` by ${by}` : ""}${edit}${words}${reason ? `: ${reason}` : ""}`;
}

export function decidedLines({ id, agent, tenant, summary, decision, decidedAt }: DecidedApproval): string[] {
  const whose = tenant === undefined ? "" : `, tenant ${JSON.stringify(tenant)}`;
  return [
    `${formatTime(decidedAt)}: ${agent} asked (${id}${whose}):`,
    ...indented([...factsIn(summary), ...(decision ? [`It was ${verdictOf(decision)}`] : [])]),
  ];
}
