import {
  type Amounts,
  type Budget,
  byDimension,
  DIMENSIONS,
  type Dimension,
  type ErrorInfo,
  type Reused,
  type RunResult,
  type StopReason,
  toAmounts,
  toUserUnit,
} from "@purser/core";

/** A row of the results, without its line's number. */
export interface Outcome {
  runId: string | null;
  /** `invalid` if no run could be started, and `lost` if Redis no longer had the run. */
  stopReason: StopReason | "invalid" | "lost";
  output?: unknown;
  reused?: Reused;
  error?: ErrorInfo;
  partial?: unknown;
  spent: Budget;
}

export function toBudget(amounts: Amounts): Budget {
  const named = DIMENSIONS.filter((dimension) => amounts[dimension] !== undefined);
  return Object.fromEntries(named.map((dimension) => [dimension, toUserUnit(dimension, amounts[dimension] ?? 0)]));
}

export function outcomeOf({ runId, stopReason, output, reused, error, partial, budget }: RunResult): Outcome {
  return {
    runId,
    stopReason,
    output,
    reused,
    error,
    partial,
    spent: byDimension((dimension) => budget[dimension].spent),
  };
}

export function invalid({ code, message }: ErrorInfo): Outcome {
  return { runId: null, stopReason: "invalid", error: { code, message }, spent: byDimension(() => 0) };
}

/** What it spent cannot be known, so it is booked at the most that it could have. */
export function lost(runId: string | undefined, share: Amounts): Outcome {
  const message =
    "Its run is no longer in Redis. Resume within retentionMs, on the same Redis; --retry runs it again, and asks before each unsafe call.";
  const spent = { ...byDimension(() => 0), ...toBudget(share) };
  return { runId: runId ?? null, stopReason: "lost", error: { code: "unknown_run", message }, spent };
}

export function wasFree({ spent }: Outcome): boolean {
  return DIMENSIONS.every((dimension) => !spent[dimension]);
}

export interface Shortfall {
  dimension: Dimension;
  /** The hold or charge that was refused. */
  need: number;
  /** The smallest share that would have taken the run further. */
  least: number;
  /** It was a model call's, which could have been made with a lower output limit. */
  isElastic: boolean;
  /** The run came near the end of its share. If not, a child's own budget is the likelier cause. */
  isNearEnd: boolean;
}

/** Nothing, unless the run was stopped in a dimension that its share limits. */
export function shortfallOf({ error, spent }: Outcome, share: Amounts): Shortfall | undefined {
  const dimension = error?.dimension;
  const given = dimension && share[dimension];
  if (!dimension || given === undefined || error.cap) return undefined;
  const need = toAmounts({ [dimension]: error.need ?? 0 }, "The need")[dimension] ?? 0;
  const used = toAmounts(spent, "The spend")[dimension] ?? 0;
  const isElastic = error.message.includes('cannot cover "model ');
  // Where that would have fitted, a reserve or a child's own budget stood in the way. Doubling finds out which, soon.
  return {
    dimension,
    need,
    least: used + need > given ? used + need : 2 * given,
    isElastic,
    isNearEnd: used + need > given / 2,
  };
}
