import type { RateLimit } from "@purser/core";
import type { Rate } from "@purser/store/agent/turns";

/** What one call of up to `tokens` takes from each part of a rate limit. */
export function rateOf(limits: RateLimit, tokens: number): Rate {
  const meters = [
    { name: "second", limit: limits.requestsPerSecond, windowMs: 1_000, amount: 1 },
    { name: "minute", limit: limits.requestsPerMinute, windowMs: 60_000, amount: 1 },
    { name: "tokens", limit: limits.tokensPerMinute, windowMs: 60_000, amount: tokens },
  ];
  return {
    concurrency: limits.concurrency,
    meters: meters.flatMap(({ limit, ...meter }) => (limit === undefined ? [] : { ...meter, limit })),
  };
}
