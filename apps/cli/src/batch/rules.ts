import { type Amounts, DIMENSIONS } from "@purser/core";
import type { BatchBudget, Limits } from "../jobs/budget.js";
import type { Ended, Journal } from "../jobs/journal.js";
import { outcomeOf, shortfallOf, wasFree } from "../jobs/outcome.js";
import { needsAll, type Rules } from "../jobs/runner.js";

function isRaised(before: Limits, now: Limits): boolean {
  const rose = (kind: keyof Limits): boolean =>
    DIMENSIONS.some((name) => (now[kind][name] ?? Infinity) > (before[kind][name] ?? Infinity));
  return rose("total") || rose("each");
}

/** Whether a line that has just ended is to go again at once, with a larger share. */
function mayHaveMore(ended: Ended, budget: BatchBudget): boolean {
  const { outcome, share, limits } = ended;
  const shortfall = outcome.stopReason === "budget_exhausted" && shortfallOf(outcome, share);
  if (!shortfall) return false;
  const wasOnlyRefused = wasFree(outcome) && budget.hasRoomFor(shortfall);
  return needsAll(ended, shortfall, budget) || wasOnlyRefused || isRaised(limits, budget.limits);
}

/** The least share with which a line that has a result is to run again; nothing, if that result stands. */
function leastFor(ended: Ended, budget: BatchBudget, retry: boolean): Amounts | undefined {
  const { outcome, share, limits } = ended;
  if (outcome.stopReason === "done") return undefined;
  if (outcome.stopReason !== "budget_exhausted") return retry || outcome.stopReason === "invalid" ? {} : undefined;
  if (retry) return {};
  const shortfall = shortfallOf(outcome, share);
  if (!shortfall) return outcome.error?.cap || isRaised(limits, budget.limits) ? {} : undefined;
  if (needsAll(ended, shortfall, budget)) return { [shortfall.dimension]: Number.POSITIVE_INFINITY };
  return wasFree(outcome) || isRaised(limits, budget.limits) ? { [shortfall.dimension]: shortfall.least } : undefined;
}

/** A batch wants each line done, and no effect repeated, so a line's next run always goes on from its earlier ones. */
export function batchRules(journal: Journal, retry: boolean): Rules {
  return {
    sequelOf(ended, { isNew, budget }) {
      if (isNew && !mayHaveMore(ended, budget)) return undefined;
      const least = leastFor(ended, budget, retry && !isNew);
      return least && { least };
    },
    predecessorsOf: ({ key }) => journal.runsOf(key),
    keep: outcomeOf,
  };
}
