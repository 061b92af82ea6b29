import { type Amounts, CLIENT, DIMENSIONS } from "@purser/core";
import type { JournalEntry } from "@purser/store/agent/turns";
import { readJournal } from "@purser/store/run/journals";
import { type AgentRecord, readWholeRun } from "@purser/store/run/runs";
import type { Scope } from "../runtime/scope.js";
import { OPTIONAL } from "../steps/embed.js";

/** By label: steps whose outcomes are not a matter of the task alone. */
const WITH_PEOPLE = /^(approval|conflict|wait for|callback)( |$)/;
const WITH_PEERS = /^(board|send|ask|receive|reply|publish|broadcast|subscribe)( |$)/;
const WORK = /^(call|begin|step|model|embed|delegate|spawn|charge)( |$)/;
const OWN_STEPS = /^step ((put|get) artifact|check schema|size batches|reuse \w+|drift|background|usage of .+)$/;

export interface Review {
  /** What the task has cost. */
  cost: Amounts;
  /** Why its answer may not be kept. With `isLasting`, its role's answers may never be. */
  objection?: { why: string; isLasting?: true };
}

async function objectionTo(
  { agent, instance }: Scope,
  isOwn: boolean,
  entries: AsyncIterable<JournalEntry>,
): Promise<Review["objection"]> {
  const labels = new Map<number, string>();
  let failures = 0;
  for await (const entry of entries) {
    if ("outcome" in entry) {
      const { outcome } = entry;
      const label = labels.get(entry.step) ?? "";
      if (outcome.error && WORK.test(label) && !label.endsWith(OPTIONAL)) failures++;
      const isFromClient =
        !outcome.error && (outcome.messages || (label === "receive" && Object(outcome.value).sender === CLIENT));
      if (isFromClient) return { why: "the client wrote to it" };
    }
    if (!("ask" in entry)) continue;
    const { label } = entry;
    labels.set(entry.ask, label);
    // Each is the pause before another attempt.
    if (label === "backoff") failures--;
    if (WITH_PEOPLE.test(label)) return { why: "it asked a person, or waited for an event" };
    if (instance.isChild && WITH_PEERS.test(label))
      return { why: "it used its run's board or messages, which another run does not share", isLasting: true };
    const isRead = label.startsWith("step ") && !OWN_STEPS.test(label) && !(isOwn && label === "step instructions");
    if (isRead && !agent.reuse?.allowReads)
      return { why: `of "${label}". If that only reads, set \`allowReads: true\``, isLasting: true };
  }
  return failures > 0 ? { why: "a call failed" } : undefined;
}

/** Reads what an instance and its descendants have done. Definitions cannot tell what code will do, and journals can. */
export async function review(scope: Scope): Promise<Review> {
  const { runId, id } = scope.instance;
  const { store } = scope.artifacts;
  const family = new Map<number, AgentRecord>();
  const cost: Amounts = {};
  // A child always comes after its parent.
  for (const [index, agent] of (await readWholeRun(store, runId)).agents.entries()) {
    if (agent.id !== id && !family.has(agent.parent ?? -1)) continue;
    family.set(index, agent);
    for (const dimension of DIMENSIONS) cost[dimension] = (cost[dimension] ?? 0) + (agent.spent[dimension] ?? 0);
  }
  for (const [index, agent] of family) {
    const isOwn = agent.id === id;
    if (!isOwn && agent.stopReason !== "done" && !agent.handedTo)
      return { cost, objection: { why: "a delegate did not finish" } };
    const objection = await objectionTo(scope, isOwn, readJournal(store, runId, index));
    if (objection) return { cost, objection };
  }
  return { cost };
}
