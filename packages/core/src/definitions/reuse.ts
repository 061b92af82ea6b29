import { z } from "zod";
import { durationSchema, functionSchema } from "../values/validate.js";
import { type SharingScope, scopeSchema } from "./scope.js";

export interface ReuseOptions<Output = unknown> {
  /** Whose earlier runs may answer. */
  scope: Exclude<SharingScope, "thread">;
  /** How long an answer may be reused. */
  ttlMs: number;
  /** One of the fleet's embedding models, to reuse the answers to similar inputs. Default: only those to the same input. */
  embedder?: string;
  /** The share of all requests that may get an answer which a fresh run would not have given. Default: 0.02. */
  maxError?: number;
  /** Whether two answers would serve equally well. An answer in text needs it. Default: as the arbiter compares conclusions. */
  same?(one: Output, other: Output): boolean | PromiseLike<boolean>;
  /** Accepts that what its tools, memories and steps read may have changed within `ttlMs`. Default: false. */
  allowReads?: boolean;
}

/** Whose answer a run gave in place of its own. `similarity` is the cosine of their inputs, and 1 for the same input. */
export interface Reused {
  runId: string;
  similarity: number;
}

export const reuseSchema = z.strictObject({
  scope: scopeSchema.refine((scope) => scope !== "thread", {
    error: 'nothing is reused within a thread; use "tenant", "fleet" or a function',
  }),
  ttlMs: durationSchema.refine((ms) => ms > 0, { error: "expected more than 0" }),
  embedder: z.string({ error: "expected the name of one of the fleet's models" }).optional(),
  maxError: z.number().min(0.0001).max(0.5).optional(),
  same: functionSchema.optional(),
  allowReads: z.boolean().optional(),
});
