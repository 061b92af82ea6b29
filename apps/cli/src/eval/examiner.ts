import type { Cost, ScoredCase } from "@purser/analysis/study/evaluation";
import { mean } from "@purser/analysis/study/intervals";
import type { StartOptions } from "@purser/client";
import { type Budget, digest } from "@purser/core";
import type { Tools } from "../jobs/attend.js";
import type { Tally } from "../jobs/progress.js";
import type { Job } from "../jobs/runner.js";
import { currentCode, runTrial, uncached } from "../study/trials.js";
import { type Case, readCases } from "./cases.js";
import type { Answer, Grade, Grader } from "./graders.js";

interface ExaminerOptions {
  /** Of the cases file. */
  path: string;
  role: string;
  /** Default: the hash of the code that is registered. */
  code?: string;
  startOptions: StartOptions;
  /** All else that a run's result depends on. An earlier run is kept only if this is the same. */
  conditions: unknown;
  repeat: number;
  graders: Grader[];
  tally: Tally;
  /** Is given a row for each run. */
  record(row: object): void;
}

/** One run of one case. */
interface Sitting extends Job {
  case: Case;
  repeat: number;
}

/** A run that has every score. */
interface Marked {
  repeat: number;
  runId: string;
  scores: Record<string, number>;
  spent: Budget;
}

/** Runs each case, and has every grader score each run. */
export class Examiner {
  /** Runs that did not end as `done`. They score 0. */
  failedRuns = 0;
  /** Runs that an earlier command had finished. */
  keptRuns = 0;
  lacksMoney = false;
  readonly judgeSpent: Cost = { tokens: 0, usd: 0 };
  /** By the case's hash. */
  private readonly marked = new Map<string, Marked[]>();

  constructor(private readonly options: ExaminerOptions) {}

  /** A case's runs come together, so that a budget which runs out has bought whole cases. */
  async *sittings(): AsyncGenerator<Sitting> {
    const { path, role, code, startOptions, conditions, repeat: repeats } = this.options;
    const seen = new Map<string, number>();
    for await (const one of readCases(path)) {
      const { input, ...rest } = one.given;
      // By what the agents are given, so that with --resume a mended expectation costs no run.
      const hash = digest([one.given, conditions]);
      seen.set(hash, (seen.get(hash) ?? 0) + 1);
      const common = { case: one, line: one.line, role, input, code, options: uncached({ ...startOptions, ...rest }) };
      for (let repeat = 1; repeat <= repeats; repeat++)
        yield { ...common, repeat, key: `${hash}.${seen.get(hash)}.${repeat}` };
    }
  }

  async examine(sitting: Sitting, tools: Tools): Promise<void> {
    const { graders, record, tally, code } = this.options;
    const { case: one, line, repeat, key } = sitting;
    const tell = (news: string): void => tools.say(`Line ${line}: ${news}`);
    const trial = await runTrial(tools, { ...sitting, code: await currentCode(tools, code) });
    const { stopReason, spent } = trial.row;
    const row = { line, id: one.id, repeat, ...trial.row };
    if (stopReason) tally.ended[stopReason] = (tally.ended[stopReason] ?? 0) + 1;
    if (trial.wasKept) this.keptRuns++;
    if (!trial.result) {
      this.lacksMoney ||= trial.lacksMoney;
      if (stopReason) tell(`there is no run to score. ${trial.why}`);
      return record({ ...row, scores: null });
    }

    const { result } = trial;
    if (result.error) {
      this.failedRuns++;
      tell(`${result.stopReason}. ${result.error.message}`);
    }
    const grades: [string, Grade][] = [];
    for (const grader of graders) {
      const grade =
        result.stopReason === "done" ? await this.grade(grader, { case: one, result, key }, tools) : { score: 0 };
      if (grade.score === null) tell(`"${grader.name}" gave no score. ${grade.reason}`);
      grades.push([grader.name, grade]);
    }
    const scores = Object.fromEntries(grades.map(([name, { score }]) => [name, score]));
    const reasons = grades.flatMap(([name, { reason }]) => (reason === undefined ? [] : [[name, reason]]));
    record({ ...row, expected: one.expected, scores, reasons: Object.fromEntries(reasons) });
    if (grades.some(([, { score }]) => score === null)) return;
    const marked = { repeat, runId: result.runId, scores: scores as Marked["scores"], spent };
    this.marked.set(one.hash, [...(this.marked.get(one.hash) ?? []), marked]);
  }

  /** Those of `listed` of which every run has every score. */
  scored(listed: readonly Pick<Case, "id" | "hash">[]): ScoredCase[] {
    return listed.flatMap(({ id, hash }) => {
      const runs = this.marked.get(hash)?.toSorted((one, other) => one.repeat - other.repeat) ?? [];
      if (runs.length !== this.options.repeat) return [];
      const scores = this.options.graders.map(({ name }) => [name, runs.map((run) => run.scores[name])]);
      const cost = (unit: keyof Cost): number => Number(mean(runs.map(({ spent }) => spent[unit] ?? 0)).toFixed(9));
      return [{ id, hash, scores: Object.fromEntries(scores), cost: { tokens: cost("tokens"), usd: cost("usd") } }];
    });
  }

  /** The run of a case that is most worth a look. */
  worstRunOf(hash: string): string | undefined {
    const total = ({ scores }: Marked): number => mean(Object.values(scores));
    return this.marked.get(hash)?.toSorted((one, other) => total(one) - total(other))[0]?.runId;
  }

  private async grade(grader: Grader, answer: Answer, tools: Tools): Promise<Grade> {
    const grade = await grader.grade(answer, tools);
    this.judgeSpent.tokens += grade.spent?.tokens ?? 0;
    this.judgeSpent.usd = Number((this.judgeSpent.usd + (grade.spent?.usd ?? 0)).toFixed(9));
    if (grade.score === null && grade.lacksMoney) this.lacksMoney = true;
    return grade;
  }
}
