import type { RecordedWait } from "@purser/core";
import { type Log, NONE, taskOf } from "./order.js";
import { Flag } from "./table.js";
import type { Waiting } from "./types.js";

/** What is known of a run besides its envelopes. */
export interface Timing {
  /** From its events. A timeout writes no envelope, and nor does a lease. */
  waits?: RecordedWait[];
  /** The present, if the run has not ended. */
  now?: number;
}

/** One task, question or lease. Without an `outcome`, the log does not say how it ended. */
interface OneWait extends Pick<RecordedWait, "agent" | "on" | "lease" | "since" | "until"> {
  outcome?: RecordedWait["outcome"] | "answered" | "ended_badly";
}

const MAX_ROUTES = 50_000;

/** Adds up who waited on whom, over all runs. */
export class Waits {
  private readonly routes = new Map<string, Waiting>();

  constructor(private readonly timing: Timing = {}) {}

  /** Longest first. */
  get list(): Waiting[] {
    return [...this.routes.values()].sort((one, other) => (other.ms ?? 0) - (one.ms ?? 0) || other.count - one.count);
  }

  /** A wait with no known end lasts until its waiter's, or else until the present or the end of the log. */
  addRun(log: Log, rows: Int32Array): void {
    const { endedAt, lastAt } = pairAnswers(log, rows);
    const { waits = [], now } = this.timing;
    const countedUpTo = new Map<Waiting, number>();
    for (const { agent, on, lease, since, until, outcome } of waitsIn(log, rows, waits)) {
      const route = this.routeOf(agent, on, lease);
      if (!route) continue;
      route.count++;
      if (outcome === "timed_out") route.timed_out = (route.timed_out ?? 0) + 1;
      else if (outcome === "ended_badly") route.failed = (route.failed ?? 0) + 1;
      else if (!outcome && !until && now && !endedAt.has(agent)) route.open = (route.open ?? 0) + 1;
      else if (!outcome || outcome === "failed") route.unanswered++;

      const end = until ?? endedAt.get(agent) ?? Math.max(now ?? 0, lastAt);
      if (!since || !end) continue;
      // Waits side by side count once, or three questions at a time would seem to take longer than their run.
      const start = Math.max(since, countedUpTo.get(route) ?? 0);
      route.ms = (route.ms ?? 0) + Math.max(0, end - start);
      countedUpTo.set(route, Math.max(start, end));
    }
  }

  private routeOf(waiter: string, on: string, lease: string | undefined): Waiting | undefined {
    const key = JSON.stringify([waiter, on, lease]);
    if (!this.routes.has(key) && this.routes.size < MAX_ROUTES) {
      this.routes.set(key, { waiter, on, ...(lease !== undefined && { lease }), count: 0, unanswered: 0, ms: null });
    }
    return this.routes.get(key);
  }
}

/** Puts in `log.scratch` the row that answers each task and question. */
function pairAnswers(log: Log, rows: Int32Array): { endedAt: Map<string, number>; lastAt: number } {
  const { table, scratch: answers } = log;
  const [questions, endedAt] = [new Map<string, number>(), new Map<string, number>()];
  let lastAt = 0;
  for (const row of rows) {
    const [sender, at] = [table.sender(row), table.at.get(row)];
    const isAnswer = /^(result|error|breaker)$/.test(table.kind(row)) && table.recipient(row) !== "@supervisor";
    answers[row] = NONE;
    lastAt = Math.max(lastAt, at);
    if (isAnswer || table.is(row, Flag.takeover)) endedAt.set(sender, at);
    else endedAt.delete(sender);

    let asked = NONE;
    if (table.is(row, Flag.asks)) questions.set(`${table.route(row)} ${table.question.get(row)}`, row);
    if (table.is(row, Flag.replies)) {
      const key = `${table.route(row, true)} ${table.question.get(row)}`;
      asked = questions.get(key) ?? NONE;
      questions.delete(key);
    }
    if (isAnswer) {
      asked = taskOf(log, row);
      // Whoever took over answers the task that began the chain.
      while (asked !== NONE && table.is(asked, Flag.takeover)) asked = taskOf(log, asked);
    }
    if (asked !== NONE && answers[asked] === NONE) answers[asked] = row;
  }
  return { endedAt, lastAt };
}

/** Those of each pair of agents come in the order that they began. */
function* waitsIn({ table, scratch: answers }: Log, rows: Int32Array, recorded: RecordedWait[]): Generator<OneWait> {
  const keyOf = (row: number): string => `${table.question.get(row)} ${table.sender(row)}`;
  const byStep = new Map(recorded.map((wait) => [`${wait.step} ${wait.agent}`, wait]));
  const unsent = new Map(byStep);
  if (unsent.size > 0) for (const row of rows) if (table.is(row, Flag.asks)) unsent.delete(keyOf(row));
  // Leases, and questions to a name that no agent had.
  yield* unsent.values();

  for (const row of rows) {
    const asks = table.is(row, Flag.asks);
    if (!asks && (table.kind(row) !== "handoff" || table.is(row, Flag.takeover))) continue;
    const answer = answers[row] as number;
    const ending = answer !== NONE && /^(error|breaker)$/.test(table.kind(answer)) ? "ended_badly" : "answered";
    yield {
      agent: table.sender(row),
      on: table.recipient(row),
      since: table.at.get(row),
      ...(answer !== NONE && {
        until: table.at.get(answer),
        outcome: table.is(answer, Flag.late) ? undefined : ending,
      }),
      ...(asks && byStep.get(keyOf(row))),
    };
  }
}
