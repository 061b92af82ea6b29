import { type Amounts, DIMENSIONS, type Dimension } from "@purser/core";
import type { Shortfall } from "./outcome.js";

/** A run's default share is at least this many times what the dearest line has cost. */
const HEADROOM = 4;

export interface Limits {
  total: Amounts;
  each: Amounts;
}

/** What ended runs have cost. */
export class Costs {
  readonly spent = { tokens: 0, usd: 0, toolCalls: 0 };
  /** These are of the runs that ended as done. */
  readonly dearest = { ...this.spent };
  readonly cheapest: Amounts = {};

  add(spent: Amounts, isSample: boolean): void {
    for (const dimension of DIMENSIONS) {
      const amount = spent[dimension] ?? 0;
      this.spent[dimension] += amount;
      if (!isSample) continue;
      this.cheapest[dimension] = Math.min(this.cheapest[dimension] ?? amount, amount);
      this.dearest[dimension] = Math.max(this.dearest[dimension], amount);
    }
  }
}

export type Offer =
  /** `isLast` if it is less than a run should have, because it is all that there is. */
  | { kind: "share"; share: Amounts; isLast: boolean; growable: Partial<Record<Dimension, boolean>> }
  /** Until a run in flight gives back what it has not spent. */
  | { kind: "wait" }
  /** This line needs more than it can be given. Others may not. */
  | { kind: "too_dear" }
  | { kind: "empty" };

/** Divides a total among runs. Keeps: spent + the shares of the runs in flight ≤ total. */
export class BatchBudget {
  /** The largest hold that a share was too small for. A call holds far more than it comes to cost. */
  private readonly holds: Amounts = {};

  constructor(
    readonly limits: Limits,
    private readonly costs: Costs,
    private readonly concurrency: number,
  ) {}

  /** Whether all that is left would be too little as well. */
  cannotCover({ dimension, least }: Pick<Shortfall, "dimension" | "least">): boolean {
    return least > this.left(dimension);
  }

  /** Whether a later share could be large enough for what a run was refused. */
  hasRoomFor(shortfall: Shortfall): boolean {
    return this.limits.each[shortfall.dimension] === undefined && !this.cannotCover(shortfall);
  }

  /** Makes later shares that large, if they can be. */
  makeRoomFor(shortfall: Shortfall): void {
    const { dimension, need } = shortfall;
    if (this.hasRoomFor(shortfall)) this.holds[dimension] = Math.max(this.holds[dimension] ?? 0, need);
  }

  /**
   * The budget of the next run, given the shares that are `out` and the `least` that would be of use to it.
   * A least of infinity asks for all that is left. `fixed` has the dimensions in which its share was given.
   */
  offer(out: Amounts[], least: Amounts, fixed: Amounts): Offer {
    if (out.length >= this.concurrency) return { kind: "wait" };
    const share: Amounts = {};
    const growable: Partial<Record<Dimension, boolean>> = {};
    let isLast = false;
    for (const dimension of DIMENSIONS) {
      const { [dimension]: each } = fixed;
      const { [dimension]: needed = 0 } = least;
      const left = this.left(dimension);
      if (each !== undefined && each < needed) return { kind: "too_dear" };
      if (each !== undefined) share[dimension] = each;
      if (left === Number.POSITIVE_INFINITY) continue;

      const wanted = each ?? Math.max(needed, this.defaultShare(dimension));
      // A run that began before there was a total has no limit, and could spend it all.
      const free = out.reduce((rest, held) => rest - (held[dimension] ?? Number.POSITIVE_INFINITY), left);
      share[dimension] = Math.min(wanted, free);
      if (each === undefined && Math.min(wanted, free) < left) growable[dimension] = true;
      if (free >= wanted) continue;
      if (out.length > 0) return { kind: "wait" };
      // With less than any line has cost, a run would most likely spend it and have nothing to show.
      if (free <= 0 || free < (this.costs.cheapest[dimension] ?? 0)) return { kind: "empty" };
      if (free < needed && Number.isFinite(needed)) return { kind: "too_dear" };
      isLast = true;
    }
    return { kind: "share", share, isLast, growable };
  }

  private left(dimension: Dimension): number {
    return (this.limits.total[dimension] ?? Number.POSITIVE_INFINITY) - this.costs.spent[dimension];
  }

  private defaultShare(dimension: Dimension): number {
    // Until a line's cost is known, one runs alone. Split blindly, the total could buy many halves and nothing whole.
    if (this.costs.cheapest[dimension] === undefined) return Number.POSITIVE_INFINITY;
    const ample = HEADROOM * this.costs.dearest[dimension] + (this.holds[dimension] ?? 0);
    // One part more than there are runs, so that what they spend does not at once leave a place empty.
    return Math.max(1, ample, Math.floor(this.left(dimension) / (this.concurrency + 1)));
  }
}
