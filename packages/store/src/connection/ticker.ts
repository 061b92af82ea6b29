import { PurserError } from "@purser/core";
import type { Logger } from "@purser/core/log";

/** Runs a duty now and then every `everyMs`, never two at once, through any failure. */
export class Ticker {
  private timer: NodeJS.Timeout | undefined;
  private dueAt = Number.POSITIVE_INFINITY;
  private state: "resting" | "working" | "stopped" = "resting";

  constructor(
    private readonly everyMs: number,
    private readonly log: Logger,
    private readonly duty: () => Promise<unknown>,
  ) {
    this.within(0);
  }

  /** Brings the next tick forward, if it is further off than this. */
  within(delayMs: number): void {
    const dueAt = Math.min(this.dueAt, performance.now() + Math.min(delayMs, this.everyMs));
    const isSooner = dueAt < this.dueAt;
    this.dueAt = dueAt;
    if (this.state === "resting" && isSooner) this.schedule();
  }

  private schedule(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.tick(), Math.max(0, this.dueAt - performance.now()));
  }

  private async tick(): Promise<void> {
    this.state = "working";
    this.dueAt = performance.now() + this.everyMs;
    try {
      await this.duty();
    } catch (error) {
      // A PurserError from the store carries no arguments, so its message is safe to log.
      const reason = error instanceof PurserError ? error.message : undefined;
      if (this.state === "working")
        this.log.error({ err: error, reason }, "a periodic duty failed, and will be retried");
    }
    if (this.state !== "working") return;
    this.state = "resting";
    this.schedule();
  }

  stop(): void {
    this.state = "stopped";
    clearTimeout(this.timer);
  }
}
