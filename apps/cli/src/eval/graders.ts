import { readFileSync } from "node:fs";
import { parse as parsePath } from "node:path";
import { type Budget, digest, messageOf, PurserError, type RunResult } from "@purser/core";
import type { Tools } from "../jobs/attend.js";
import { loadScorer } from "../study/scorer.js";
import type { Case } from "./cases.js";

/** A run that is `done`, and is to be scored. */
export interface Answer {
  case: Case;
  result: RunResult;
  /** Of its job. */
  key: string;
}

export type Grade = { spent?: Budget } & (
  | { score: number; reason?: string }
  | { score: null; reason: string; lacksMoney?: boolean }
);

/** One column of an eval: a scorer in code, the judge, or plain equality. */
export interface Grader {
  name: string;
  /** Changes when its scores may no longer mean the same. */
  hash: string;
  /** Why it could not score this case. */
  problemWith?(one: Case): string | undefined;
  /** Starts what it needs, so that a failure to do so comes before any run is paid for. */
  prepare?(): Promise<unknown>;
  grade(answer: Answer, tools: Tools): Promise<Grade>;
}

export const EXACT: Grader = {
  name: "exact",
  hash: "exact",
  problemWith: ({ expected }) =>
    expected === undefined
      ? 'It has no "expected" to compare the output with. Add one, or give --scorer or --judge.'
      : undefined,
  grade: async ({ case: { expected }, result }) => ({
    score: Number(digest(result.output ?? null) === digest(expected)),
  }),
};

export async function codeGrader(path: string): Promise<Grader> {
  const scorer = await loadScorer(path);
  return {
    name: parsePath(path).name,
    hash: digest(readFileSync(path, "utf8").trim().split(/\r?\n/)),
    grade: ({ case: { whole }, result }) =>
      scorer(whole, result).then(
        (score) => ({ score }),
        (error) => ({ score: null, reason: messageOf(error) }),
      ),
  };
}

export function checkNames(graders: Grader[]): void {
  const twin = graders.find(({ name }, at) => graders.findIndex((other) => other.name === name) < at);
  if (!twin) return;
  throw new PurserError(
    "invalid_option",
    `Two scorers are named "${twin.name}". A scorer has its file's name, so rename one.`,
  );
}
