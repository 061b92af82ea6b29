import { orderOf, type Pair, type Side } from "@purser/analysis/study/comparison";
import type { StartOptions } from "@purser/client";
import { digest, messageOf } from "@purser/core";
import type { Tools } from "../jobs/attend.js";
import type { Job } from "../jobs/runner.js";
import type { Scorer } from "./scorer.js";
import type { Task } from "./tasks.js";
import { currentCode, runTrial, uncached } from "./trials.js";

interface ContestOptions {
  /** Default: the hash of the code that is registered. */
  code?: string;
  roles: Record<Side, string>;
  startOptions: StartOptions;
  scorer: Scorer;
  /** Is given a row for each run. */
  record(row: object): void;
}

/** A task, and each side's job of doing it. */
interface Match extends Record<Side, Job> {
  task: Task;
}

/** Runs both sides on each task, and scores them. */
export class Contest {
  readonly pairs: Pair[] = [];
  /** The tasks that lack a score for either side. */
  readonly unscoredLines: number[] = [];
  /** How many runs an earlier command had finished. */
  reused = 0;

  constructor(private readonly options: ContestOptions) {}

  async *matches(tasks: AsyncIterable<Task>): AsyncGenerator<Match> {
    const { roles, startOptions, code } = this.options;
    const seen = new Map<string, number>();
    for await (const task of tasks) {
      const { line, input } = task;
      // By what the agents are given, so that mending an expected answer costs no run, and a new budget reuses none.
      const hash = digest([input, startOptions]);
      seen.set(hash, (seen.get(hash) ?? 0) + 1);
      const common = { line, input, code, options: uncached(startOptions) };
      const jobOf = (role: string): Job => ({ ...common, role, key: `${role} ${hash}.${seen.get(hash)}` });
      yield { task, team: jobOf(roles.team), single: jobOf(roles.single) };
    }
  }

  async *jobs(tasks: AsyncIterable<Task>): AsyncGenerator<Job> {
    for await (const { team, single } of this.matches(tasks)) yield* [team, single];
  }

  async play({ task, ...jobs }: Match, tools: Tools): Promise<void> {
    const { scorer, record, code } = this.options;
    const { line } = task;
    const pair: Partial<Pair> = {};
    for (const side of orderOf(task.index)) {
      const { role } = jobs[side];
      const trial = await runTrial(tools, { ...jobs[side], code: await currentCode(tools, code) });
      const row = { line, side, role, ...trial.row };
      if (trial.wasKept) this.reused++;
      if (!trial.result) {
        record({ ...row, score: null });
        tools.say(`Line ${line}: "${role}" has no run to score. ${trial.why}`);
        break;
      }
      const { result, timing } = trial;
      const score = await scorer(task.whole, result).catch((error) => {
        tools.say(`Line ${line}: the scorer failed on the result of "${role}". ${messageOf(error)}`);
        return null;
      });
      record({ ...row, score });
      if (score !== null) pair[side] = { score, stopReason: result.stopReason, spent: row.spent, timing };
    }
    if (pair.team && pair.single) this.pairs.push({ team: pair.team, single: pair.single });
    else this.unscoredLines.push(line);
  }
}
