import { toUserUnit } from "@purser/core";
import { readCounts } from "@purser/store/fleet/stats";
import type { Store } from "@purser/store/store";

/** What one role's cache has done, over all its scopes. */
export interface ReuseReport {
  role: string;
  requests: number;
  hits: number;
  /** Would-be hits that were run in full, and those of them whose answer differed. */
  checks: number;
  failedChecks: number;
  /** The share of requests that got a wrong answer, as the checks estimate it. */
  measuredError: number;
  /** What the reused answers had cost. */
  saved: { tokens: number; usd: number };
}

export async function reportReuse(store: Store): Promise<ReuseReport[]> {
  const { reuse } = await readCounts(store);
  return [...new Set(reuse.map(({ role }) => role))].sort().map((role) => {
    const countOf = (name: string): number => reuse.find((row) => row.role === role && row.count === name)?.value ?? 0;
    const requests = countOf("requests");
    return {
      role,
      requests,
      hits: countOf("hits"),
      checks: countOf("checks"),
      failedChecks: countOf("failedChecks"),
      measuredError: countOf("wrongHits") / 1e6 / Math.max(1, requests),
      saved: { tokens: countOf("savedTokens"), usd: toUserUnit("usd", countOf("savedUsd")) },
    };
  });
}
