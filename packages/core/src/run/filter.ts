import { z } from "zod";
import type { StopReason } from "../errors.js";
import { labelSchema, nameSchema } from "../values/validate.js";
import { budgetSchema } from "./budget.js";
import type { RunSummary } from "./run.js";

/** A run has to match all that is given. */
export interface RunFilter {
  /** It started at this time or later. A number is milliseconds since 1970. */
  since?: Date | number;
  /** It started before this time. */
  until?: Date | number;
  /** `live` is any state but `ended`. */
  state?: RunSummary["state"] | "live";
  stopReason?: StopReason;
  /** The role that it began at. */
  role?: string;
  tenant?: string;
  /** Without `tenant`, every tenant's thread of this name. */
  thread?: string;
  /** Its id, or the start of that. */
  id?: string;
  /** It has spent at least this many dollars. */
  minUsd?: number;
  /** It has spent at most this many. */
  maxUsd?: number;
}

const STOP_REASONS: { [Reason in StopReason]: Reason } = {
  done: "done",
  failed: "failed",
  budget_exhausted: "budget_exhausted",
  deadline: "deadline",
  deadlock: "deadlock",
  message_loop: "message_loop",
  no_progress: "no_progress",
  limit_reached: "limit_reached",
  rejected: "rejected",
  cancelled: "cancelled",
  killed: "killed",
};

const moment = z
  .union([z.date().transform(Number), z.int().nonnegative()], { error: "expected a Date, or milliseconds since 1970" })
  .refine((at) => at === 0 || at >= 1e11, { error: "expected milliseconds since 1970, and this may be seconds" });

export const runFilterFields = {
  since: moment.optional(),
  until: moment.optional(),
  state: z.enum(["live", "queued", "running", "parked", "paused", "ended"]).optional(),
  stopReason: z.enum(STOP_REASONS).optional(),
  role: nameSchema.optional(),
  tenant: labelSchema.optional(),
  thread: labelSchema.optional(),
  id: z
    .string()
    .regex(/^[\da-f]{1,23}$/, "expected a run's id or the start of one, in the digits 0-9 and a-f")
    .optional(),
  minUsd: budgetSchema.shape.usd,
  maxUsd: budgetSchema.shape.usd,
};

export const runFilterSchema = z
  .strictObject(runFilterFields)
  .refine(({ since = 0, until = Infinity }) => since <= until, { error: "`since` is later than `until`" })
  .refine(({ minUsd = 0, maxUsd = Infinity }) => minUsd <= maxUsd, { error: "the least cost is more than the most" });
