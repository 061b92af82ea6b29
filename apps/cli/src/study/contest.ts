import { orderOf, type Pair, type Side } from "@purser/analysis/study/comparison";
import { type Timing, timeRun } from "@purser/analysis/study/timing";
import { type Client, openClient, type StartOptions, UNCACHED } from "@purser/client";
import { digest, messageOf, PurserError, type RunResult } from "@purser/core";
import { readRegistry } from "@purser/store/fleet/registry";
import { allEnvelopes } from "@purser/store/run/streams";
import type { Store } from "@purser/store/store";
import type { Attempt, Journal } from "../batch/journal.js";
import { invalid, lost, type Outcome, outcomeOf } from "../batch/outcome.js";
import { BAD_INPUT } from "../batch/runner.js";
import type { Scorer } from "./scorer.js";
import type { Task } from "./tasks.js";

/** What the journal keeps of a run, so that it can be scored again without Redis. */
interface Kept extends Outcome {
  result?: RunResult;
  timing?: Timing;
}

interface ContestOptions {
  store: Store;
  /** Default: the hash of the code that is registered. */
  code?: string;
  roles: Record<Side, string>;
  startOptions: StartOptions;
  journal: Journal;
  scorer: Scorer;
  /** Is given a row for each run. */
  record(row: object): void;
  say(line: string): void;
  signal: AbortSignal;
}

/** Runs both sides on each task, and scores them. */
export class Contest {
  readonly pairs: Pair[] = [];
  /** The tasks that lack a score for either side. */
  readonly unscoredLines: number[] = [];
  /** How many runs an earlier command had finished. */
  reused = 0;
  private readonly client: Client;
  private readonly seen = new Map<string, number>();

  constructor(private readonly options: ContestOptions) {
    this.client = openClient(options.store);
  }

  async play(task: Task): Promise<void> {
    const { roles, startOptions, scorer, record, say, signal } = this.options;
    const { line } = task;
    // By what the agents are given, so that mending an expected answer costs no run, and a new budget reuses none.
    const hash = digest([task.input, startOptions]);
    const repeat = (this.seen.get(hash) ?? 0) + 1;
    this.seen.set(hash, repeat);
    const pair: Partial<Pair> = {};
    for (const side of orderOf(task.index)) {
      if (signal.aborted) return;
      const role = roles[side];
      const { result, timing, ...outcome } = await this.runOf(`${role} ${hash}.${repeat}`, role, task);
      const row = { line, side, role, ...outcome, output: result?.output, timing };
      if (!result || !timing) {
        record({ ...row, score: null });
        say(`Line ${line}: "${role}" has no run to score. ${outcome.error?.message}`);
        break;
      }
      const score = await scorer(task.whole, result).catch((error) => {
        say(`Line ${line}: the scorer failed on the result of "${role}". ${messageOf(error)}`);
        return null;
      });
      record({ ...row, score });
      if (score !== null) pair[side] = { score, stopReason: outcome.stopReason, spent: outcome.spent, timing };
    }
    if (pair.team && pair.single) this.pairs.push({ team: pair.team, single: pair.single });
    else this.unscoredLines.push(line);
  }

  private async runOf(key: string, role: string, { line, input }: Task): Promise<Kept> {
    const { journal } = this.options;
    const code = this.options.code ?? (await readRegistry(this.options.store))?.registry.code;
    const ended = journal.endingOf(key);
    const earlier: Kept | undefined = ended?.outcome;
    // A run of other code says nothing of this code. The first release did not note which it was.
    if (earlier?.result && (ended?.code ?? code) === code) {
      this.reused++;
      return earlier;
    }
    const attempt =
      journal.open.get(key) ?? journal.begin({ key, line, share: {}, limits: { total: {}, each: {} }, code });
    const outcome = await this.finish(attempt, role, input);
    // Before the scorer sees it, so that nothing the scorer does can lose it.
    journal.append({ ...attempt, outcome });
    return outcome;
  }

  private async finish(attempt: Attempt, role: string, input: unknown): Promise<Kept> {
    const { store, startOptions, journal, signal } = this.options;
    let { runId, idempotencyKey } = attempt;
    try {
      if (!runId) {
        // A cached answer costs nothing and takes no time, and says nothing of what the role can do.
        const options = { ...startOptions, idempotencyKey, [UNCACHED]: true };
        runId = (await this.client.start(role, input, options)).id;
        journal.append({ ...attempt, runId });
      }
      const result = await this.client.run(runId).result({ signal });
      const timing = await timeRun(allEnvelopes(store, runId));
      return timing ? { ...outcomeOf(result), output: undefined, result, timing } : this.lost(runId);
    } catch (error) {
      if (!(error instanceof PurserError)) throw error;
      if (BAD_INPUT.has(error.code)) return invalid(error);
      if (error.code === "unknown_run") return this.lost(runId);
      throw error;
    }
  }

  private lost(runId: string | undefined): Kept {
    const message = "Redis no longer has it. Run the command again to redo it.";
    return { ...lost(runId, {}), error: { code: "unknown_run", message } };
  }
}
