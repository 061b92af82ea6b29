import { textOf } from "./envelope.js";
import { clipped, quoted, worstFirst } from "./findings.js";
import { type Log, NONE, taskOf } from "./order.js";
import { checksOf, conclusionOf, hintIn } from "./payloads.js";
import type { FirstError, Severity } from "./types.js";
import { answerOf, citedAnswer, type Doubt, findDoubts } from "./verdicts.js";

const MAX_CLIMB = 200;
const MAX_LISTED = 1_000;
export const FATES: Record<Doubt["reason"], string> = {
  overturned: "a verdict overturned",
  unsupported: "its refs do not support",
  refused: "failed an acceptance check",
  suspected: "nothing checked against a second source",
};

/** A run's first error, before the work of spelling it out. */
export interface Trace extends Doubt {
  rows: Int32Array;
  severity: Severity;
  /** From where it came in to the result. */
  path: number[];
  assumption: FirstError["assumption"];
  passed?: string[];
}

/** Climbs a result's causes to the earliest one that suggested its answer. */
function originOf(log: Log, { result, reason }: Doubt): Pick<Trace, "path" | "assumption"> {
  const { table, causes } = log;
  const [answer, climbed] = [answerOf(log, result), [result]];
  let origin: Pick<Trace, "path" | "assumption"> = { path: [result], assumption: null };
  for (let row = causes[result] as number; row !== NONE && climbed.length < MAX_CLIMB; row = causes[row] as number) {
    climbed.push(row);
    if (table.kind(row) !== "handoff" && table.kind(row) !== "confirm") continue;
    const hint = hintIn(table.entry(row).payload, answer, reason === "overturned" || reason === "unsupported");
    if (hint) origin = { path: climbed.toReversed(), assumption: { field: clipped(hint.field), value: hint.value } };
  }
  return origin;
}

function describe(log: Log, { path, assumption, result, reason }: Trace): string {
  const { table } = log;
  const said = `${citedAnswer(log, result)}, which ${FATES[reason]}`;
  if (!assumption) return `${table.sender(result)} answered ${said}`;
  const origin = path[0] as number;
  const where = `the ${table.kind(origin)} from ${table.sender(origin)} to ${table.recipient(origin)}`;
  return `The hint ${quoted(assumption.value)} (${assumption.field}) came in with ${where}, and led ${table.sender(result)} to answer ${said}`;
}

/** Reports the earliest result of a run that is in doubt. */
export function traceFirstError(log: Log, rows: Int32Array): Trace | undefined {
  const { doubts, passed } = findDoubts(log, rows);
  if (doubts.length === 0) return undefined;
  // Reversed, so that of two doubts about one result the first counts: a ruling comes before a suspicion.
  const byResult = new Map(doubts.toReversed().map((doubt) => [doubt.result, doubt]));
  const doubt = byResult.get(rows.find((row) => byResult.has(row)) as number) as Doubt;
  const origin = originOf(log, doubt);
  // One agent that is wrong on its own, and is caught, is a team doing its job.
  const severity = origin.assumption || doubt.reason === "unsupported" ? "warning" : "info";
  const trace: Trace = { ...doubt, ...origin, rows, severity, passed: passed.get(doubt.result) };
  log.findings.add({
    kind: "first_error",
    severity,
    about: doubt.reason,
    rows: trace.path,
    describe: () => describe(log, trace),
  });
  return trace;
}

/** Of two runs' first errors: the worse, or else the earlier. */
export function firstOf({ table }: Log, one: Trace | undefined, other: Trace | undefined): Trace | undefined {
  if (!one || !other) return one ?? other;
  return (worstFirst(one, other) || table.at.get(one.result) - table.at.get(other.result)) <= 0 ? one : other;
}

function downstreamOf(
  { table, causes, scratch: isReached }: Log,
  { rows, path, decision }: Trace,
): FirstError["downstream"] {
  const [agents, ids, misled] = [new Set<string>(), [] as string[], new Set<string>()];
  let [messages, tokens] = [0, 0];
  for (const row of rows) {
    const cause = causes[row] as number;
    // An envelope names one cause, but a decision or a result follows from every result that its sender had.
    const weighs = row === decision || (table.isProgress(row) && misled.has(table.sender(row)));
    const follows = weighs || (cause !== NONE && isReached[cause] === 1);
    isReached[row] = follows || row === path[0] ? 1 : 0;
    if (isReached[row] && table.isGoodResult(row)) misled.add(table.recipient(row));
    if (!follows) continue;
    if (messages++ < MAX_LISTED) ids.push(table.entry(row).msg_id);
    if (agents.size < MAX_LISTED) agents.add(table.sender(row));
    tokens += table.tokens.get(row);
  }
  return { messages, tokens, agents: [...agents], msg_ids: ids };
}

export function explain(log: Log, trace: Trace): FirstError {
  const { table } = log;
  const { result, path, decision, severity, reason, assumption } = trace;
  const [{ payload, refs, run }, task] = [table.entry(result), taskOf(log, result)];
  const handoff = task === NONE || reason === "refused" ? undefined : table.entry(task);
  return {
    ...table.mention(path[0] as number),
    correlation_id: run,
    message: `${describe(log, trace)}.`,
    severity,
    reason,
    assumption,
    result: {
      ...table.mention(result),
      conclusion: clipped(textOf(conclusionOf(payload))),
      refs: refs.slice(0, MAX_LISTED),
    },
    path: path.map((row) => table.mention(row)),
    let_through: handoff
      ? { msg_id: table.mention(task).msg_id, checks: trace.passed ?? checksOf(handoff.payload).map(clipped) }
      : null,
    caught_by: decision === NONE ? null : table.mention(decision),
    downstream: downstreamOf(log, trace),
  };
}
