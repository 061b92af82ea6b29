import type { Envelope } from "@purser/core";
import { sum } from "./intervals.js";
import { leastTime, type Split } from "./splitting.js";

export type Timed = Pick<Envelope, "sender" | "recipient" | "at"> & {
  kind: string;
  payload: { escalation?: unknown; reused?: unknown };
};

/** Where a run's time went. A member is an agent that delegated nothing; the others are leads. */
export interface Timing {
  elapsedMs: number;
  /** The members' times, added up. */
  workMs: number;
  /** The part of `workMs` in which another member was at work too. */
  parallelMs: number;
  /** The part of `elapsedMs` in which no member was at work. */
  leadMs: number;
  /** The most members at work at once. */
  n: number;
  /** An agent that gave an earlier run's answer, if any did. Its time is then not that of its work. */
  reusedBy?: string;
}

const ENDINGS = ["result", "error", "breaker"];

/** Takes envelopes in any order, and keeps none. There is no timing unless they hold the run's start and its end. */
export async function timeRun(envelopes: AsyncIterable<Timed> | Iterable<Timed>): Promise<Timing | undefined> {
  const [starts, ends, leads] = [new Map<string, number>(), new Map<string, number>(), new Set<string>()];
  let first: number | undefined;
  let last: number | undefined;
  let reusedBy: string | undefined;
  for await (const { kind, sender, recipient, payload, at } of envelopes) {
    if (kind === "handoff") {
      starts.set(recipient, at);
      if (sender === "@client") first = at;
      // A child reports to its sender. A successor reports to whoever its sender would have.
      else if (payload.escalation === sender) leads.add(sender);
      else ends.set(sender, at);
    } else if (ENDINGS.includes(kind) && recipient !== "@supervisor") {
      ends.set(sender, at);
      if (recipient === "@client") last = at;
      if (payload.reused) reusedBy ??= sender;
    }
  }
  if (first === undefined || last === undefined || last < first) return undefined;

  const changes: [at: number, change: number][] = [[last, 0]];
  for (const [agent, start] of starts) {
    const end = Math.min(ends.get(agent) ?? last, last);
    if (!leads.has(agent) && start < end) changes.push([start, 1], [end, -1]);
  }
  const timing = { elapsedMs: last - first, workMs: 0, parallelMs: 0, leadMs: 0, n: 1 };
  let [since, working] = [first, 0];
  // Ends come before starts, so that one member that follows another is not beside it.
  for (const [at, change] of changes.sort((one, other) => one[0] - other[0] || one[1] - other[1])) {
    timing.workMs += working * (at - since);
    if (working > 1) timing.parallelMs += working * (at - since);
    if (working === 0) timing.leadMs += at - since;
    [since, working] = [at, working + change];
    timing.n = Math.max(timing.n, working);
  }
  return reusedBy === undefined ? timing : { ...timing, reusedBy };
}

/**
 * The p and κ that explain these runs' time, if one agent would have taken `aloneMs` for them all. κ is whatever p and n
 * leave unexplained. Nothing was split, and so there is no κ, unless two members worked at once.
 */
export function measureSplit(timings: readonly Timing[], aloneMs: number): Split | undefined {
  const total = (name: Exclude<keyof Timing, "reusedBy">): number => sum(timings.map((timing) => timing[name]));
  const [parallelMs, workMs] = [total("parallelMs"), total("workMs")];
  if (parallelMs === 0 || aloneMs <= 0) return undefined;
  // The one n at which all the parallel work takes as long as each run's does at its own.
  const n = parallelMs / sum(timings.map((timing) => timing.parallelMs / timing.n));
  // Leads' time is serial work only so far as one agent needs longer than the members did.
  const p = parallelMs / Math.min(Math.max(aloneMs, workMs), workMs + total("leadMs"));
  const unexplained = total("elapsedMs") / aloneMs - leastTime({ p, kappa: 0, n });
  const tidy = (value: number): number => Number(value.toFixed(9));
  return { p: tidy(p), kappa: tidy(Math.max(0, unexplained) / (n - 1)), n: tidy(n) };
}
