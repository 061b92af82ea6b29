import { z } from "zod";

export interface RetryOptions {
  /** Tries in all, the first included. Each is charged like any other call. */
  attempts: number;
}

export const retrySchema = z.strictObject({ attempts: z.int().positive().max(100) });

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;

/** The pause after failed attempt number `attempt`, counted from 1. `jitter` lies in [0, 1). */
export function backoffMs(attempt: number, jitter: number): number {
  const ceilingMs = Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), MAX_BACKOFF_MS);
  return Math.floor((ceilingMs * (1 + jitter)) / 2);
}
