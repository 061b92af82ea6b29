import type { ScoredCase } from "@purser/analysis/study/evaluation";
import { type Change, type Cost, compareCases, type Summary, summarize } from "@purser/analysis/study/evaluation";
import { mean, ROUNDING } from "@purser/analysis/study/intervals";
import { percent, points } from "../view/comparison.js";
import { count } from "../view/format.js";
import type { Baseline } from "./baseline.js";
import type { Examiner } from "./examiner.js";
import type { Grader } from "./graders.js";

/** The first that applies. Only `passed` and `measured` are a success; `measured` had no baseline or least score to meet. */
export type Verdict = "regressed" | "incomplete" | "failed" | "passed" | "measured";

export interface Report extends Partial<Summary> {
  verdict: Verdict;
  /** Every reason that it is not a success, in sentences. */
  problems: string[];
  role: string;
  cases: number;
  repeat: number;
  /** The cases of which some run lacks a score. They are in no figure. */
  unscored: string[];
  failedRuns: number;
  /** The cases with less than full marks, and each one's lowest run. */
  imperfect: { id: string; scores: Record<string, number>; runId?: string }[];
  judgeSpent: Cost;
  baseline?: Change & { role: string; changedScorers: string[] };
}

interface Findings {
  role: string;
  repeat: number;
  graders: Grader[];
  listed: Pick<ScoredCase, "id" | "hash">[];
  scored: ScoredCase[];
  examiner: Examiner;
  baseline?: Baseline;
  tolerance?: number;
  minScore?: number;
}

function regressions({ scores }: Change): string[] {
  return Object.entries(scores).flatMap(([name, { regression, worse, difference }]) => {
    const fell = `"${name}" fell by ${points(-difference.value).replace("+", "")} points`;
    if (regression === "case_worse") return `${count(worse.length, "case")} got worse by "${name}".`;
    if (regression === "beyond_chance") return `${fell}, which is more than chance explains on these cases.`;
    return regression ? `${fell}, which is more than --tolerance allows.` : [];
  });
}

function againstBaseline(baseline: Baseline, findings: Findings): NonNullable<Report["baseline"]> {
  const { graders, tolerance } = findings;
  const shared = graders.filter(({ name }) => Object.hasOwn(baseline.scorers, name));
  const names = shared.map(({ name }) => name);
  const changedScorers = shared.filter(({ name, hash }) => baseline.scorers[name] !== hash).map(({ name }) => name);
  return { role: baseline.role, changedScorers, ...compareCases(baseline.cases, findings, names, tolerance) };
}

export function reportOn(findings: Findings): Report {
  const { role, repeat, graders, listed, scored, examiner, tolerance = 0, minScore } = findings;
  const { failedRuns, judgeSpent } = examiner;
  const summary =
    scored.length > 0
      ? summarize(
          scored,
          graders.map(({ name }) => name),
        )
      : undefined;
  const baseline = findings.baseline && againstBaseline(findings.baseline, findings);
  const whole = new Set(scored.map(({ id }) => id));
  const unscored = listed.map(({ id }) => id).filter((id) => !whole.has(id));
  const imperfect = scored.flatMap(({ id, hash, scores }) => {
    const means = Object.entries(scores).map(([name, runs]) => [name, mean(runs)] as const);
    const isPerfect = means.every(([, score]) => score === 1);
    return isPerfect ? [] : [{ id, scores: Object.fromEntries(means), runId: examiner.worstRunOf(hash) }];
  });

  const tooLow = Object.entries(summary?.scores ?? {}).filter(([, { value }]) => value < (minScore ?? 0) - ROUNDING);
  const found: [Verdict, string[]][] = [
    ["regressed", baseline ? regressions(baseline) : []],
    [
      "incomplete",
      unscored.length > 0 ? [`${unscored.length} of ${count(listed.length, "case")} could not be scored.`] : [],
    ],
    [
      "failed",
      [
        ...(failedRuns / (listed.length * repeat) > tolerance + ROUNDING
          ? [`${count(failedRuns, "run")} did not end as done.`]
          : []),
        ...tooLow.map(([name, { value }]) => `"${name}" is ${percent(value)}, which is under --min-score.`),
      ],
    ],
  ];
  const success = baseline || minScore !== undefined ? "passed" : "measured";
  const verdict = found.find(([, problems]) => problems.length > 0)?.[0] ?? success;
  const problems = found.flatMap(([, sentences]) => sentences);
  return {
    verdict,
    problems,
    role,
    cases: listed.length,
    repeat,
    ...summary,
    unscored,
    failedRuns,
    imperfect,
    judgeSpent,
    baseline,
  };
}
