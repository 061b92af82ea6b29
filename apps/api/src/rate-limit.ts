import { PurserError } from "@purser/core";
import type { Caller } from "./auth.js";

/** A backend that starts hundreds of runs a second, and reads each a few times, stays well below it. */
const DEFAULT_PER_SECOND = 2_000;

/** How many seconds of requests an idle token saves up, and may then send at once. */
const BURST_SECONDS = 5;

interface Bucket {
  left: number;
  atMs: number;
}

/** Counts each token's requests in this process. It asks nothing of Redis, which is what a flood would overload. */
export class RateLimits {
  private readonly ordinary = new Map<Caller, Bucket>();
  private readonly stopping = new Map<Caller, Bucket>();

  /** Counts a request, or throws `rate_limited`. A token that has used up its rate can still stop what it started. */
  admit(caller: Caller, { stopsWork = false } = {}, nowMs: number = performance.now()): void {
    const { requestsPerSecond = DEFAULT_PER_SECOND } = caller;
    const perSecond = stopsWork ? Math.max(requestsPerSecond, DEFAULT_PER_SECOND) : requestsPerSecond;
    const buckets = stopsWork ? this.stopping : this.ordinary;
    const most = perSecond * BURST_SECONDS;
    const before = buckets.get(caller) ?? { left: most, atMs: nowMs };
    const left = Math.min(most, before.left + ((nowMs - before.atMs) * perSecond) / 1_000);
    if (left < 1) {
      const remedy = "Send this again in a second, or raise the token's requestsPerSecond.";
      throw new PurserError(
        "rate_limited",
        `This token is over its limit of ${perSecond} requests a second. ${remedy}`,
      );
    }
    buckets.set(caller, { left: left - 1, atMs: nowMs });
  }
}
