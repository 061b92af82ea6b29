import type { Findings } from "./findings.js";

const MAX_DEPTH = 1_024;

export interface ParsedLine {
  line: number;
  /** Where its source can find it again. */
  place: number;
  value: unknown;
}

/** A `problem` goes on from "it", as in "is not JSON". */
export type LogLine = ParsedLine | { line: number; problem: string };

function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((item) => isDeeperThan(item, depth - 1));
}

export function isTooDeep(value: unknown): boolean {
  return isDeeperThan(value, MAX_DEPTH);
}

/** Gives `take` each line that was parsed. It answers with the line's problem, if it has one. */
export async function takeLines(
  lines: AsyncIterable<LogLine>,
  findings: Findings,
  take: (line: ParsedLine) => string | undefined,
): Promise<void> {
  const problemOf = (line: LogLine): string | undefined => {
    if ("problem" in line) return line.problem;
    return isTooDeep(line.value) ? `is nested more than ${MAX_DEPTH} deep` : take(line);
  };
  for await (const line of lines) {
    const problem = problemOf(line);
    if (problem) findings.addBrokenLine(line.line, problem);
  }
}
