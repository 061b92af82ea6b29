import { Console } from "node:console";
import { appendFileSync, writeFileSync } from "node:fs";
import { comparePairs, type Side } from "@purser/analysis/study/comparison";
import { jsonLine } from "@purser/control/printable";
import { PurserError } from "@purser/core";
import { whenAborted } from "@purser/service";
import { attend, stoppedLine } from "../batch/attend.js";
import { checkInput, openFiles } from "../batch/files.js";
import { findTarget } from "../batch/target.js";
import type { EachRunFlags, FleetFlags, JsonFlags } from "../flags.js";
import { startOptionsOf } from "../input.js";
import { Contest } from "../study/contest.js";
import { loadScorer } from "../study/scorer.js";
import { countTasks, readTasks } from "../study/tasks.js";
import { watchWorkers } from "../study/unserved.js";
import { print, printJson, say } from "../terminal.js";
import { comparisonLines } from "../view/comparison.js";
import { count } from "../view/format.js";

interface Flags extends FleetFlags, EachRunFlags, JsonFlags, Record<Side, string> {
  input: string;
  scorer: string;
  inputField?: string;
  out?: string;
  concurrency: number;
}

export async function compare(path: string | undefined, options: Flags): Promise<void> {
  // What a scorer prints must not end up in the report.
  globalThis.console = new Console(process.stderr);
  await runComparison(path, options).catch((error) => {
    if (!error?.syscall) throw error;
    throw new PurserError("invalid_option", `A file cannot be used (${error.message}). Mend that, and run it again.`);
  });
}

async function runComparison(path: string | undefined, options: Flags): Promise<void> {
  const { team, single, input, inputField: field, tenant } = options;
  const { out = `${input.replace(/\.jsonl$/i, "")}.compare.jsonl` } = options;
  if (team === single)
    throw new PurserError("invalid_option", `--team and --single are both "${team}". Name two roles.`);
  const startOptions = startOptionsOf({ ...options, tokens: options.runTokens, usd: options.runUsd });
  checkInput(input);
  const tasks = await countTasks(input, field);
  const scorer = await loadScorer(options.scorer);
  const target = await findTarget(path, [team, single], options, "The comparison");
  const { journal } = await openFiles(input, out);
  journal.resume({ fleet: target.fleet, role: `${team} against ${single}`, tenant }, {});

  process.exitCode = 1;
  const session = await target.open();
  if (!session) return;
  const { store, signals } = session;
  writeFileSync(out, "", { mode: 0o600 });
  const record = (row: object): void => appendFileSync(out, jsonLine(row));
  const tally = { lines: tasks, ended: { done: 0 } };
  const describe = (): string => `${tally.ended.done} of ${count(tasks, "task")}`;
  let contest: Contest | undefined;
  await attend(session, options, { journal, tally, describe }, ({ say, signal }) => {
    void whenAborted(signal).then(watchWorkers(store, [team, single], say));
    contest = new Contest({
      store,
      code: target.code,
      roles: { team, single },
      startOptions,
      journal,
      scorer,
      record,
      say,
      signal,
    });
    const queue = readTasks(input, field);
    const lanes = Array.from({ length: options.concurrency }, async () => {
      for await (const task of queue) {
        if (signal.aborted) return;
        await contest?.play(task);
        tally.ended.done++;
      }
    });
    return Promise.all(lanes);
  });
  if (signals.stop.aborted || !contest) return say(stoppedLine(journal));
  await report(contest, tasks, { ...options, out });
}

async function report({ pairs, unscoredLines, reused }: Contest, tasks: number, options: Flags): Promise<void> {
  const { team, single, out } = options;
  const isWhole = unscoredLines.length === 0;
  if (isWhole) process.exitCode = 0;
  if (reused > 0)
    say(
      `${count(reused, "run")} came from "${out}.journal". If code that the fleet's handlers call has changed, change its version.`,
    );
  if (!isWhole)
    say(
      `${count(unscoredLines.length, "task")} could not be scored. Mend the cause and run it again: finished runs are kept.`,
    );
  say(`Each run is a row of "${out}".`);
  const comparison = pairs.length > 0 ? comparePairs(pairs) : undefined;
  const head = {
    results: out,
    roles: { team, single },
    tasks,
    unscoredLines: unscoredLines.sort((one, other) => one - other),
  };
  if (options.json) await printJson({ ...head, ...comparison, ...(!isWhole && { verdict: null }) });
  else if (comparison) await print(comparisonLines(comparison, options, pairs.length, isWhole));
}
