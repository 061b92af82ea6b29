import { z } from "zod";
import { durationSchema } from "../values/validate.js";

export interface BreakerOptions {
  /** Failures in a row, over all workers, that open it. Default: 5. */
  failures?: number;
  /** How long it then stays open, before one call is let through to try again. Default: 30,000. */
  cooldownMs?: number;
  /** How long a call waits for it to close, before it throws `breaker_open`. Default: ten times `cooldownMs`. */
  waitMs?: number;
}

export const breakerSchema = z
  .strictObject({
    failures: z.int().positive().optional(),
    cooldownMs: durationSchema.optional(),
    waitMs: durationSchema.optional(),
  })
  .or(z.literal(false));

export function breakerPolicy(options: BreakerOptions | false = {}): Required<BreakerOptions> | undefined {
  if (options === false) return undefined;
  const { failures = 5, cooldownMs = 30_000, waitMs = 10 * cooldownMs } = options;
  return { failures, cooldownMs, waitMs };
}
