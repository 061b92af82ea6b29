import { parse, type RunFilter, runFilterSchema, toAmounts } from "@purser/core";
import type { RunRecord } from "../run/runs.js";

/** A filter in the store's units. Each range includes both of its ends. */
export interface Query extends Pick<RunFilter, "state" | "role" | "tenant" | "thread" | "id"> {
  stopReason?: string;
  from: number;
  to: number;
  /** In nano-dollars. Absent if any cost will do. */
  cost?: [least: number, most: number];
}

export function queryOf(filter: RunFilter): Query {
  const subject = "The filter";
  const { since = 0, until, minUsd, maxUsd, ...names } = parse(runFilterSchema, filter, "invalid_option", subject);
  const nano = (usd: number | undefined): number | undefined => toAmounts({ usd }, subject).usd;
  return {
    ...names,
    from: since,
    to: until === undefined ? Number.MAX_SAFE_INTEGER : until - 1,
    cost: (minUsd ?? maxUsd) === undefined ? undefined : [nano(minUsd) ?? 0, nano(maxUsd) ?? Infinity],
  };
}

export function hasStatus(query: Query, state: string, stopReason: string | undefined): boolean {
  const isInState = query.state === "live" ? state !== "ended" : state === (query.state ?? state);
  return isInState && stopReason === (query.stopReason ?? stopReason);
}

/** The last word on whether a run is found. The index only says which runs are worth reading. */
export function matches(query: Query, run: RunRecord): boolean {
  const { usd = 0 } = run.node.spent;
  return (
    (["role", "tenant", "thread"] as const).every((name) => run[name] === (query[name] ?? run[name])) &&
    hasStatus(query, run.state, run.stopReason) &&
    run.runId.startsWith(query.id ?? "") &&
    run.startedAt >= query.from &&
    run.startedAt <= query.to &&
    (!query.cost || (usd >= query.cost[0] && usd <= query.cost[1]))
  );
}
