import { randomUUID } from "node:crypto";
import { type Approval, type Decision, type JsonSchema, PurserError } from "@purser/core";
import type { Store } from "../store.js";
import type { JsonText } from "./steps.js";

const SHOWN_ARGUMENTS = 200;

export interface StoredApproval extends Omit<Approval, "summary" | "tool" | "callId" | "args"> {
  details: Partial<Pick<Approval, "summary" | "tool" | "callId" | "args">>;
  /** Why an unsafe call may have had its effect. */
  doubt?: string;
  resultSchema?: JsonSchema;
}

function describeCall({ kind, details: { tool, args }, doubt = "It was interrupted." }: StoredApproval): string {
  const json = JSON.stringify(args) ?? "";
  const shown = json.length > SHOWN_ARGUMENTS ? `${json.slice(0, SHOWN_ARGUMENTS).toWellFormed()}…` : json;
  return kind === "tool" ? `Call ${tool}(${shown})` : `Did ${tool}(${shown}) have its effect? ${doubt}`;
}

export function toApproval(stored: StoredApproval): Approval {
  const { id, kind, runId, tenant, agent, createdAt, expiresAt } = stored;
  const { summary = describeCall(stored), tool, callId, args } = stored.details;
  return {
    id,
    kind,
    runId,
    ...(tenant && { tenant }),
    agent,
    summary,
    ...(tool && { tool }),
    ...(callId && { callId }),
    ...(args !== undefined && { args }),
    createdAt,
    expiresAt,
  };
}

/** The open questions, of one run or of all, oldest first. */
export async function listApprovals(store: Store, runId?: string): Promise<Approval[]> {
  const within = runId === undefined ? "" : `${runId.toWellFormed()}.`;
  const all: Approval[] = [];
  for (;;) {
    const page = await store.call("listApprovals", { within, after: all.at(-1)?.id });
    if (page.length === 0) break;
    all.push(...page.map(toApproval));
  }
  return all.sort(
    (one, other) => one.createdAt - other.createdAt || one.id.localeCompare(other.id, "en", { numeric: true }),
  );
}

async function callOnApproval<Result>(
  store: Store,
  id: string,
  send: () => Promise<Result | undefined>,
): Promise<Result> {
  const isId = /^[0-9a-f]{20}(\.\d+){2,3}$/.test(id);
  const result = isId ? await send() : undefined;
  if (result !== undefined) return result;
  throw new PurserError(
    "unknown_approval",
    `The fleet "${store.fleet}" has no approval ${JSON.stringify(id)}. List the open ones to find its id.`,
  );
}

export function readApproval(store: Store, id: string): Promise<{ approval: StoredApproval; decision?: Decision }> {
  return callOnApproval(store, id, () => store.call("readApproval", { id }));
}

/** The question's decision, once Redis cannot lose it. `undefined` if it has none, as a failover may have lost it. */
export async function confirmDecision(store: Store, id: string): Promise<Decision | undefined> {
  return (await callOnApproval(store, id, () => store.commit("readApproval", { id }))).decision;
}

/** `outcome` ends an interrupted call; without one, the call is made again. */
export async function decide(
  store: Store,
  id: string,
  answer: { decision: JsonText; outcome?: JsonText },
): Promise<{ applied: boolean; decision: Decision }> {
  const args = { ...answer, id, nonce: randomUUID() };
  const result = await callOnApproval(store, id, () => store.commit("decide", args));
  await store.queues.flush();
  return result;
}
