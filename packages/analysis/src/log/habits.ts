import { Recent } from "./column.js";
import { type Fields, isAgent, isFields, textOf } from "./envelope.js";
import { counted, listed, quoted } from "./findings.js";
import { type Log, NONE, roleOf, taskOf } from "./order.js";
import { Flag } from "./table.js";

/** The repeat at which the runtime first tells a model that it is spinning. */
export const SPINS_AT = 3;
const MUCH_TALK = 6;

/** The same task for the same role with the same result, each asked after the last was answered: a vote is not that. */
export function findSpinning(log: Log, rows: Int32Array): void {
  const { table, findings, scratch: position } = log;
  const moves = new Recent<string, { times: number; last: number }>();
  rows.forEach((row, index) => {
    position[row] = index;
    const task = table.kind(row) === "result" || table.kind(row) === "error" ? taskOf(log, row) : NONE;
    if (task === NONE || table.is(row, Flag.cancelled)) return;
    const [asker, role] = [table.sender(task), roleOf(table.sender(row))];
    const key = `${asker}\n${role}\n${table.gist.get(task)} ${table.gist.get(row)} ${table.refs.get(row)}`;
    const { times, last } = moves.get(key) ?? { times: 0, last: NONE };
    if ((position[task] as number) < last) return;
    moves.set(key, { times: times + 1, last: index });
    if (times + 1 !== SPINS_AT) return;
    const describe = (): string =>
      `${asker} gave ${role} the same task at least ${SPINS_AT} times, and got the same result`;
    findings.add({ kind: "spinning", severity: "warning", about: `${asker}\n${role}`, rows: [task, row], describe });
  });
}

export function findIdleTalk({ table, findings }: Log, rows: Int32Array): void {
  const [talkers, named] = [new Set<string>(), [] as number[]];
  let [messages, tokens, hasFailed] = [0, 0, false];
  for (const row of rows) {
    if (table.isProgress(row)) return;
    hasFailed ||= table.is(row, Flag.failed);
    if (table.kind(row) !== "confirm") continue;
    if (messages++ < MUCH_TALK) named.push(row);
    tokens += table.tokens.get(row);
    talkers.add(table.sender(row));
  }
  if (messages < MUCH_TALK) return;
  const describe = (): string =>
    `${listed([...talkers])} spent ${counted(tokens, "token")} on ${counted(messages, "message")}, and the run has no result`;
  // Until something fails, it may be a run that is still going.
  findings.add({ kind: "talk_without_results", severity: hasFailed ? "warning" : "info", rows: named, describe });
}

export function reasonOf({ error, reason, stopReason, message }: Fields): string {
  return textOf((isFields(error) ? error.message : error) ?? reason ?? message ?? stopReason);
}

/**
 * A failure is reported where it began, and not again as it passes up the tree.
 * A log has no tool calls, but it does show who was stopped for repeating one.
 */
export function findFailures({ table, findings }: Log, rows: Int32Array): void {
  const told = new Set<string>();
  const last = rows.findLast((row) => table.isGoodResult(row) || table.isFault(row));
  const hasRecovered = last !== undefined && table.isGoodResult(last);
  for (const row of rows) {
    if (!table.isFault(row)) continue;
    const sender = table.sender(row);
    const isPassedOn = told.has(sender) && !table.is(row, Flag.original);
    if (table.recipient(row) !== sender) told.add(table.recipient(row));
    if (isPassedOn || table.is(row, Flag.namesCycle)) continue;
    const hasSpun = table.is(row, Flag.spun);
    const describe = (): string => {
      const why = reasonOf(table.entry(row).payload);
      const what = hasSpun ? "was stopped" : table.kind(row) === "breaker" ? "hit a breaker" : "failed";
      return `${sender} ${what}${why && `: ${quoted(why)}`}`;
    };
    const severity = hasRecovered && !hasSpun ? "info" : "warning";
    findings.add({ kind: hasSpun ? "spinning" : "failure", severity, about: roleOf(sender), rows: [row], describe });
  }
}

/** Both are usual, and matter once something has gone wrong: they are what could not have been checked. */
export function findUnchecked({ table, findings }: Log, rows: Int32Array): void {
  for (const row of rows) {
    if (table.kind(row) === "handoff" && !table.is(row, Flag.checked) && isAgent(table.sender(row))) {
      const describe = (): string =>
        `${table.sender(row)} gave ${table.recipient(row)} a task with no acceptance check`;
      findings.add({ kind: "handoff_without_acceptance", severity: "info", rows: [row], describe });
    } else if (table.isGoodResult(row) && table.refs.get(row) === 0) {
      const describe = (): string => `${table.sender(row)} gave a result that cites nothing`;
      findings.add({ kind: "result_without_refs", severity: "info", rows: [row], describe });
    }
  }
}
