import { openClient } from "@purser/client";
import { PurserError, toAmounts } from "@purser/core";
import { attend, stoppedLine } from "../batch/attend.js";
import { BatchBudget } from "../batch/budget.js";
import { openFiles } from "../batch/files.js";
import type { Job } from "../batch/lines.js";
import { toBudget } from "../batch/outcome.js";
import { progressLine } from "../batch/progress.js";
import { countEnded, type Tally } from "../batch/results.js";
import { Runner } from "../batch/runner.js";
import { findTarget } from "../batch/target.js";
import type { EachRunFlags, FleetFlags, JsonFlags, LimitFlags } from "../flags.js";
import { startOptionsOf } from "../input.js";
import { print, printJson, say } from "../terminal.js";
import { count, formatCount } from "../view/format.js";

const OUT_OF_MONEY =
  "The budget has run out. To go on, run it again with a higher --usd or --tokens: the new total, with what has been spent.";

interface Flags extends FleetFlags, LimitFlags, EachRunFlags, JsonFlags {
  input: string;
  out?: string;
  concurrency: number;
  retry?: boolean;
}

export async function batch(path: string | undefined, role: string | undefined, options: Flags): Promise<void> {
  if (role === undefined || (path === undefined && /\.[cm]?[jt]s$/i.test(role))) {
    throw new PurserError("invalid_option", "The role is missing. Write: purser batch [fleet] <role> --input FILE");
  }
  try {
    await runBatch(path, role, options);
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    throw new PurserError("invalid_option", `The batch cannot use a file (${message}). Mend that, and run it again.`);
  }
}

async function runBatch(path: string | undefined, role: string, options: Flags): Promise<void> {
  const { budget = {}, ...startOptions } = startOptionsOf(options);
  const each = toAmounts({ tokens: options.runTokens, usd: options.runUsd }, "A run's budget");
  const target = await findTarget(path, [role], options);
  const { journal, results } = await openFiles(options.input, options.out);
  const total = journal.resume({ fleet: target.fleet, role, tenant: options.tenant }, toAmounts(budget, "The budget"));

  const rejoined = new Map<string, Job>();
  await results.rebuild((job) => journal.open.has(job.key) && rejoined.set(job.key, job));
  if (!journal.isEmpty) say(resumeLine(journal.path, results.tally, rejoined.size));

  process.exitCode = 1;
  const session = await target.open();
  if (!session) return;
  const { store, signals } = session;
  const describe = (): string => progressLine(results.tally, journal.costs.spent, total);
  const batchBudget = new BatchBudget({ total, each }, journal.costs, options.concurrency);
  const setting = { client: openClient(store), store, role, startOptions, retry: options.retry ?? false };
  let runner: Runner | undefined;
  await attend(session, options, { journal, tally: results.tally, describe }, (tools) => {
    runner = new Runner({ ...setting, ...tools, journal, results, batchBudget });
    return runner.run(options.input, rejoined);
  });
  await results.rebuild();

  const { tally } = results;
  const { done = 0, budget_exhausted: short = 0, invalid = 0 } = tally.ended;
  say(describe());
  if (tally.reused)
    say(`${count(tally.reused, "line")} reused an earlier run's answer. See \`reused\` in the results.`);
  if (signals.stop.aborted) say(stoppedLine(journal));
  else if (runner?.isOutOfMoney) say(OUT_OF_MONEY);
  else if (short > 0) say("To give lines more, run it again with a higher total, --run-usd or --run-tokens.");
  const failed = countEnded(tally) - done - short - invalid;
  if (failed > 0) say(`${count(failed, "line")} ended badly, and will go on only with --retry.`);
  if (done === tally.lines) process.exitCode = 0;
  const summary = { ...tally, pending: tally.lines - countEnded(tally), spent: toBudget(journal.costs.spent) };
  await (options.json ? printJson({ results: results.path, ...summary }) : print([results.path]));
}

function resumeLine(journalPath: string, tally: Tally, inFlight: number): string {
  const rest = tally.lines - countEnded(tally) - inFlight;
  return `Resuming from "${journalPath}": ${formatCount(countEnded(tally))} ended, ${formatCount(inFlight)} in flight, ${formatCount(rest)} new, edited or not begun.`;
}
