import { setMaxListeners } from "node:events";
import { openClient } from "@purser/client";
import { whenAborted } from "@purser/service";
import type { Store } from "@purser/store/store";
import { type Advise, adviser } from "../advice.js";
import type { RedisFlags } from "../flags.js";
import { switchLines } from "../switches.js";
import { say } from "../terminal.js";
import { commandLines, questionLines } from "../view/approvals.js";
import { count } from "../view/format.js";
import { BatchBudget, type Limits } from "./budget.js";
import type { Journal } from "./journal.js";
import { showProgress, type Tally } from "./progress.js";
import { type Rules, Runner } from "./runner.js";
import type { Target } from "./target.js";
import { watchWorkers } from "./unserved.js";

const QUESTIONS_MS = 2_000;

interface Plan {
  target: Target;
  flags: RedisFlags & { concurrency: number };
  journal: Journal;
  limits: Limits;
  rules: Rules;
  tally: Tally;
  /** The progress so far, as a line. */
  describe(): string;
}

export interface Tools {
  runner: Runner;
  store: Store;
  /** Prints above the progress bar. */
  say: typeof say;
}

/**
 * What `batch`, `compare` and `eval` have in common: opens the fleet, shows progress and questions while `work` does its jobs,
 * and stops the fleet. Sets the exit code to 1, for the caller to clear.
 */
export async function attend(
  { target, flags, journal, limits, rules, tally, describe }: Plan,
  work: (tools: Tools) => Promise<unknown>,
): Promise<"finished" | "out_of_money" | "stopped"> {
  process.exitCode = 1;
  const session = await target.open();
  if (!session) return "stopped";
  const { store, signals } = session;
  const advise = adviser(store.fleet, flags);
  for (const line of await switchLines(store, advise)) say(line);
  const progress = showProgress(tally, describe);
  const watchers = [
    relayQuestions(store, journal, advise, progress.say),
    watchWorkers(store, target.roles, progress.say),
  ];
  const over = new AbortController();
  const signal = AbortSignal.any([signals.stop, over.signal]);
  setMaxListeners(0, signal);
  const budget = new BatchBudget(limits, journal.costs, flags.concurrency);
  const runner = new Runner({ store, journal, budget, rules, lanes: flags.concurrency, signal });
  try {
    await Promise.race([whenAborted(signal), work({ runner, store, say: progress.say })]);
  } finally {
    over.abort();
    for (const stopWatching of watchers) stopWatching();
    progress.stop();
    await session.stop();
  }
  return signals.stop.aborted ? "stopped" : runner.isOutOfMoney ? "out_of_money" : "finished";
}

export function stoppedLine({ open }: Journal, remedy = "Run it again to resume."): string {
  return `Stopped, with ${count(open.size, "run")} in flight. ${remedy}`;
}

/** Tells of each question that a run in flight has for a person, until the function that it returns is called. */
function relayQuestions(store: Store, journal: Journal, advise: Advise, tell: typeof say): () => void {
  const { approvals } = openClient(store);
  let told = new Set<string>();
  const timer = setInterval(async () => {
    const questions = await approvals.list().catch(() => undefined);
    if (!questions) return;
    const lines = new Map([...journal.open.values()].map(({ runId, line }) => [runId, line]));
    const ours = questions.filter(({ runId }) => lines.has(runId));
    for (const question of ours.filter(({ id }) => !told.has(id))) {
      const heading = `Line ${lines.get(question.runId)} waits for a person.`;
      for (const line of [heading, ...questionLines(question), ...commandLines(question, advise)]) tell(line);
    }
    told = new Set(ours.map(({ id }) => id));
  }, QUESTIONS_MS);
  return () => clearInterval(timer);
}
