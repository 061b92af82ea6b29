import { type Amounts, PurserError } from "@purser/core";
import { listRuns, type RunRecord, readRun, readWholeRun } from "@purser/store/run/runs";
import { allEnvelopes, readLedger } from "@purser/store/run/streams";
import { isUnopenable } from "@purser/store/sealing/errors";
import type { Store } from "@purser/store/store";
import { addTo, type Books, checkBooks, checkLimits } from "./books.js";

const READS = 3;

export interface Problem {
  runId: string;
  message: string;
}

export interface FleetAudit {
  runs: number;
  /** Runs that changed during every read. Only their limits were checked. */
  busy: string[];
  problems: Problem[];
}

async function readBooks(store: Store, runId: string): Promise<Books> {
  const whole = await readWholeRun(store, runId);
  const ledger = new Map<string, Amounts>();
  for await (const { agent, amounts } of readLedger(store, runId))
    ledger.set(agent, addTo(ledger.get(agent) ?? {}, amounts));
  const envelopeTokens = new Map<string, number>();
  for await (const { sender, tokens } of allEnvelopes(store, runId)) {
    envelopeTokens.set(sender, (envelopeTokens.get(sender) ?? 0) + tokens);
  }
  return { ...whole, ledger, envelopeTokens };
}

const versionOf = ({ node, seq, agents }: RunRecord): string => `${node.revision} ${seq} ${agents}`;

/** Checks that a run kept to its budget, and that its counters, ledger and envelopes agree. */
export async function auditRun(store: Store, runId: string): Promise<{ busy: boolean; problems: Problem[] }> {
  for (let read = 1; ; read++) {
    const books = await readBooks(store, runId);
    const busy = versionOf(books.run) !== versionOf(await readRun(store, runId));
    if (busy && read < READS) continue;
    const messages = busy ? [...checkLimits(books.agents)] : checkBooks(books);
    return { busy, problems: messages.map((message) => ({ runId, message })) };
  }
}

export async function auditFleet(store: Store): Promise<FleetAudit> {
  const audit: FleetAudit = { runs: 0, busy: [], problems: [] };
  for await (const { runId, isDamaged } of listRuns(store)) {
    // Its fault has been recorded, and its books were left as they stood.
    if (isDamaged) continue;
    try {
      const { busy, problems } = await auditRun(store, runId);
      audit.runs++;
      if (busy) audit.busy.push(runId);
      audit.problems = audit.problems.concat(problems);
    } catch (error) {
      if (!(error instanceof PurserError)) throw error;
      const { code, message } = error;
      if (isUnopenable(error) || ["redis_error", "storage_damaged"].includes(code))
        audit.problems.push({ runId, message: `It cannot be read. ${message}` });
      // Retention may delete a run while it is being read.
      else if (!/^(unknown_run|storage_\w+)$/.test(code)) throw error;
    }
  }
  return audit;
}
