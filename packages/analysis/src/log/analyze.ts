import { checkBudgets, checkLedger, type Ledger } from "./books.js";
import { type Cycle, findCycles } from "./cycles.js";
import { toEntry } from "./envelope.js";
import { Figures } from "./figures.js";
import { Findings } from "./findings.js";
import { explain, firstOf, type Trace, traceFirstError } from "./first-error.js";
import { findFailures, findIdleTalk, findSpinning, findUnchecked } from "./habits.js";
import { Handoffs } from "./handoffs.js";
import { type LogLine, takeLines } from "./lines.js";
import { arrange, runsOf } from "./order.js";
import { EnvelopeSuspects } from "./suspects/envelopes.js";
import type { Analyzed } from "./suspects/ranking.js";
import { Table } from "./table.js";
import type { LogAnalysis } from "./types.js";
import { type Timing, Waits } from "./waits.js";

export interface LogSource {
  lines: AsyncIterable<LogLine>;
  /** Gives the value at a line's `place` again. */
  recall(place: number): unknown;
  ledger?: Ledger;
  timing?: Timing;
}

export interface SourceAnalysis extends Analyzed {
  /** The `seq` of each envelope that a finding or the first error names. It is apart, as a log need have none. */
  seqs: Map<string, number>;
}

/** Keeps a few dozen bytes for each envelope, whatever its size. */
export async function analyzeSource({ lines, recall, ledger, timing }: LogSource): Promise<SourceAnalysis> {
  const [table, findings] = [new Table(recall), new Findings()];
  await takeLines(lines, findings, ({ value, place }) => {
    const entry = toEntry(value);
    return typeof entry === "string" ? entry : void table.add(entry, place);
  });

  const { log, rows } = arrange(table, findings);
  const [figures, handoffs, suspects] = [new Figures(), new Handoffs(), new EnvelopeSuspects()];
  const waits = new Waits(timing);
  let [cycle, first]: [Cycle?, Trace?] = [];
  for (const run of runsOf(log, rows)) {
    for (const found of findCycles(log, run)) if (!cycle || (cycle.isOver && !found.isOver)) cycle = found;
    const trace = traceFirstError(log, run);
    first = firstOf(log, first, trace);
    suspects.addRun(log, run, trace);
    for (const rule of [findSpinning, findIdleTalk, findFailures, checkBudgets, findUnchecked]) rule(log, run);
    figures.addRun(log, run);
    waits.addRun(log, run);
    handoffs.addRun(log, run);
  }
  if (ledger) checkLedger(log, rows, figures.agents, ledger);

  const { edges, ...totals } = figures.summary(cycle?.agents ?? null);
  const analysis = {
    messages: rows.length,
    ...totals,
    findings: findings.list((row) => table.mention(row).msg_id),
    first_error: first ? explain(log, first) : null,
    suspects: suspects.list(),
    edges,
    waits: waits.list,
    handoffs: handoffs.list,
    omitted: { edges: figures.omittedEdges, handoffs: handoffs.omitted },
  };
  return { analysis, seqs: table.seqs, transcript: suspects.leading };
}

/** It holds the envelopes until it is done. For more than fit in memory there is `analyzeSource`. */
export function analyzeLog(envelopes: AsyncIterable<unknown> | Iterable<unknown>): Promise<LogAnalysis> {
  return analyzeRun(envelopes, {});
}

/** The same, for one run of which more is known. */
export async function analyzeRun(
  envelopes: AsyncIterable<unknown> | Iterable<unknown>,
  timing: Timing,
): Promise<LogAnalysis> {
  const held: unknown[] = [];
  async function* lines(): AsyncGenerator<LogLine> {
    for await (const value of envelopes) yield { line: held.push(value), place: held.length - 1, value };
  }
  return (await analyzeSource({ lines: lines(), recall: (place) => held[place], timing })).analysis;
}
