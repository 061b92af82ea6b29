import { appendFileSync, writeFileSync } from "node:fs";
import { type Timing, timeRun } from "@purser/analysis/study/timing";
import { type StartOptions, UNCACHED } from "@purser/client";
import { jsonLine } from "@purser/control/printable";
import { type Amounts, byDimension, type RunResult, toAmounts } from "@purser/core";
import { readRegistry } from "@purser/store/fleet/registry";
import { allEnvelopes } from "@purser/store/run/streams";
import type { Tools } from "../jobs/attend.js";
import type { Ended } from "../jobs/journal.js";
import { lost, type Outcome, outcomeOf, shortfallOf, toBudget } from "../jobs/outcome.js";
import type { Job, Rules } from "../jobs/runner.js";

/** What the journal keeps of a run, so that it can be scored again without Redis. */
interface Kept extends Outcome {
  result?: RunResult;
  timing?: Timing;
}

/** One measurement of a role. */
export type Trial = {
  /** For the results file. Its `spent` covers every run that the trial took. */
  row: Partial<Outcome> & Pick<Outcome, "spent"> & { timing?: Timing };
  /** An earlier command did it. */
  wasKept: boolean;
} & ({ result: RunResult; timing: Timing } | { result?: undefined; why: string; lacksMoney: boolean });

function spentOn({ outcome, after }: Ended): Amounts {
  const own = toAmounts(outcome.spent, "A run's spend");
  return byDimension((dimension) => (own[dimension] ?? 0) + (after?.spent[dimension] ?? 0));
}

/** It was stopped for want of the command's money, which says nothing of the role. A budget given for each run is part of the test. */
function wasCutShort({ outcome, share, growable, limits }: Ended): boolean {
  if (outcome.stopReason !== "budget_exhausted") return false;
  const shortfall = shortfallOf(outcome, share);
  if (!shortfall) return outcome.error?.cap !== undefined;
  const { dimension, isNearEnd } = shortfall;
  return share[dimension] !== limits.each[dimension] && (isNearEnd || growable?.[dimension] === true);
}

/** A study takes a run as it comes: one that failed gets no second chance, unless it was its share that stopped it. */
export const MEASURING: Rules = {
  sequelOf(ended, { job, isNew, budget }) {
    const { result }: Kept = ended.outcome;
    // A run of other code says nothing of this code. The first release did not note which it was.
    if (!result || (ended.code ?? job.code) !== job.code) return isNew ? undefined : { least: {} };
    // That a judge failed is no finding about the role.
    if (!wasCutShort(ended)) return job.helper && !isNew && result.stopReason !== "done" ? { least: {} } : undefined;
    const after = { runId: result.runId, spent: spentOn(ended) };
    if (!isNew) return { least: {}, after };
    const shortfall = shortfallOf(ended.outcome, ended.share);
    if (!shortfall || !ended.growable?.[shortfall.dimension]) return undefined;
    const { dimension } = shortfall;
    const least = Math.max(shortfall.least, 2 * (ended.share[dimension] ?? 0));
    return {
      least: { [dimension]: budget.cannotCover({ dimension, least }) ? Number.POSITIVE_INFINITY : least },
      after,
    };
  },
  predecessorsOf: ({ after }) => (after ? [after.runId] : []),
  async keep(result, store): Promise<Kept> {
    const timing = await timeRun(allEnvelopes(store, result.runId));
    if (!timing) return { ...lost(result.runId, {}), spent: outcomeOf(result).spent };
    return { ...outcomeOf(result), output: undefined, result, timing };
  },
};

/** A cached answer costs nothing and takes no time, and says nothing of what the role can do. */
export function uncached(options: StartOptions): StartOptions {
  return { ...options, [UNCACHED]: true } as StartOptions;
}

/** The hash of the code that is to do the next run: the module's, if the command has one. */
export async function currentCode({ store }: Tools, ofModule: string | undefined): Promise<string | undefined> {
  return ofModule ?? (await readRegistry(store))?.registry.code;
}

export async function runTrial({ runner }: Tools, job: Job): Promise<Trial> {
  const ended = await runner.settle(job);
  const isOfThisCode = ended && (ended.code ?? job.code) === job.code;
  const unpaid = { wasKept: false, why: "The budget did not reach to it.", lacksMoney: true };
  if (!isOfThisCode) return { ...unpaid, row: { runId: null, spent: byDimension(() => 0) } };
  const { result, timing, ...outcome }: Kept = ended.outcome;
  const row = { ...outcome, spent: toBudget(spentOn(ended)), output: result?.output, timing };
  if (wasCutShort(ended)) return { ...unpaid, row, why: `It was cut short. ${outcome.error?.message}` };
  if (result && timing) return { row, wasKept: !ended.isNew, result, timing };
  const why = outcome.stopReason === "lost" ? "Redis no longer has it." : `${outcome.error?.message}`;
  return { row, wasKept: false, why, lacksMoney: false };
}

/** Empties the results file, and gives what adds a row to it. */
export function openRows(path: string): (row: object) => void {
  writeFileSync(path, "", { mode: 0o600 });
  return (row) => appendFileSync(path, jsonLine(row));
}
