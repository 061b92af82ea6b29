import { type Amounts, type Cost, costSchema, parse, toAmounts } from "@purser/core";
import type { Report } from "@purser/store/agent/turns";
import type { Reporter } from "../runtime/step.js";

/** Only the dimensions that it names. */
export function amountsOf(cost: Cost | undefined, subject: string): Amounts {
  if (cost === undefined) return {};
  const amounts = toAmounts(parse(costSchema, cost, "invalid_budget", subject), subject);
  return Object.fromEntries(Object.entries(amounts).filter(([, amount]) => amount !== undefined));
}

/** What one try of a tool or a step costs. */
export class Meter {
  private reported: Amounts = {};

  constructor(
    private readonly hold: Amounts,
    private readonly reporter: Reporter,
  ) {}

  readonly reportCost = (cost: Cost): void => {
    this.reported = { ...this.reported, ...amountsOf(cost, "The cost to report") };
    // So that it is booked even if this worker dies before the call returns.
    this.reporter.spend(this.reported);
  };

  /** For a try that has returned or thrown by itself. */
  get finished(): Pick<Report, "cost"> {
    return { cost: { ...this.hold, ...this.reported } };
  }

  /** For one that was stopped, or is still running. What it has not reported is known only to be within its hold. */
  interrupted({ isRunning }: { isRunning: boolean }): Pick<Report, "cost" | "estimated"> {
    const cost = { ...this.hold, ...this.reported };
    const estimated: Amounts = {};
    for (const dimension of ["usd", "tokens"] as const) {
      const { [dimension]: held = 0 } = this.hold;
      const { [dimension]: reported } = this.reported;
      if (held <= (reported ?? 0) || (reported !== undefined && !isRunning)) continue;
      cost[dimension] = held;
      estimated[dimension] = held - (reported ?? 0);
    }
    return { cost, estimated: Object.keys(estimated).length > 0 ? estimated : undefined };
  }
}
