import { setTimeout as sleep } from "node:timers/promises";
import { readRun } from "@purser/store/run/runs";
import type { Store } from "@purser/store/store";

const POLL_MS = 4;
/** A replay that writes no envelope for this long is taken to have nothing more to write by itself. */
const STALL_MS = 2_000;

/**
 * Recorded calls take no time, so any race between agents would be run afresh. Holding each outcome until the replay has
 * written as many envelopes as the original had by then lets the same agents win, in whatever processes they are.
 */
export class Pace {
  private seq = 0;
  private polling: Promise<void> | undefined;
  private hasStrayed = false;

  constructor(
    private readonly store: Store,
    private readonly runId: string,
  ) {}

  /** Once one wait has been in vain, the original's order says nothing of the replay's, and nothing waits again. */
  async reach(seq: number, signal: AbortSignal): Promise<void> {
    const hasStalled = await this.stallsBefore(() => this.hasStrayed || this.seq >= seq || signal.aborted);
    if (hasStalled) this.hasStrayed = true;
  }

  async stall(signal: AbortSignal): Promise<void> {
    await this.stallsBefore(() => signal.aborted);
  }

  private async stallsBefore(isOver: () => boolean): Promise<boolean> {
    for (let [seen, since] = [this.seq, performance.now()]; !isOver(); ) {
      if (this.seq > seen) [seen, since] = [this.seq, performance.now()];
      if (performance.now() - since > STALL_MS) return true;
      this.polling ??= this.poll();
      await this.polling;
    }
    return false;
  }

  private async poll(): Promise<void> {
    await sleep(POLL_MS);
    // An outage is the turn's to deal with.
    this.seq = (await readRun(this.store, this.runId).catch(() => undefined))?.seq ?? this.seq;
    this.polling = undefined;
  }
}
