import { setMaxListeners } from "node:events";
import { openClient } from "@purser/client";
import { whenAborted } from "@purser/service";
import type { Store } from "@purser/store/store";
import { type Advise, adviser } from "../advice.js";
import type { RedisFlags } from "../flags.js";
import type { Session } from "../session.js";
import { switchLines } from "../switches.js";
import { say } from "../terminal.js";
import { commandLines, questionLines } from "../view/approvals.js";
import { count } from "../view/format.js";
import type { Journal } from "./journal.js";
import { showProgress } from "./progress.js";
import type { Tally } from "./results.js";

const QUESTIONS_MS = 2_000;

interface Watched {
  journal: Journal;
  tally: Tally;
  /** The progress so far, as a line. */
  describe(): string;
}

/** `say` prints above the progress bar. `signal` aborts at an interrupt, and once the work is over. */
type Work = (tools: { say: typeof say; signal: AbortSignal }) => Promise<unknown>;

/** Shows the progress and questions of many runs until `work` ends or is interrupted, and then stops the session. */
export async function attend(
  { store, signals, stop }: Pick<Session, "store" | "signals" | "stop">,
  flags: RedisFlags,
  { journal, tally, describe }: Watched,
  work: Work,
): Promise<void> {
  const advise = adviser(store.fleet, flags);
  for (const line of await switchLines(store, advise)) say(line);
  const progress = showProgress(tally, describe);
  const stopRelay = relayQuestions(store, journal, advise, progress.say);
  const over = new AbortController();
  const signal = AbortSignal.any([signals.stop, over.signal]);
  setMaxListeners(0, signal);
  try {
    await Promise.race([whenAborted(signal), work({ say: progress.say, signal })]);
  } finally {
    over.abort();
    stopRelay();
    progress.stop();
    await stop();
  }
}

export function stoppedLine({ open }: Journal): string {
  return `Stopped, with ${count(open.size, "run")} in flight. Run it again to resume.`;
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
