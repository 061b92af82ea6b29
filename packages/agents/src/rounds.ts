import { PurserError } from "@purser/core";

/** Counts model rounds against a limit. An instance's tool loops share one. */
export class Rounds {
  private taken = 0;

  constructor(private readonly limit: number) {}

  /** Gives the error to refuse the round with, if it is one too many. */
  take(): PurserError | undefined {
    if (++this.taken <= this.limit) return undefined;
    return new PurserError(
      "limit_reached",
      `The model gave no answer within the limit of ${this.limit} rounds. Narrow the task, or raise maxRounds.`,
      { stopReason: "limit_reached" },
    );
  }

  get isSpent(): boolean {
    return this.taken >= this.limit;
  }

  reset(): void {
    this.taken = 0;
  }
}
