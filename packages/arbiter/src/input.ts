import { type ArbiterOptions, type Claim, evidenceSchema, functionSchema, PurserError, parse } from "@purser/core";
import { z } from "zod";
import { own } from "./key.js";

const MAX_DEPTH = 200;

export function isJson(value: unknown, depth = 0): boolean {
  if (value === null || typeof value === "string" || typeof value === "boolean") return true;
  if (typeof value !== "object") return Number.isFinite(value);
  const prototype = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
  if (!isPlain || depth >= MAX_DEPTH) return false;
  return Object.values(value).every((child) => child === undefined || isJson(child, depth + 1));
}

const FRACTION = "expected a number from 0 to 1";
const fraction = z.number(FRACTION).min(0, FRACTION).max(1, FRACTION);
const json = z.custom(
  (value) => isJson(value),
  "expected JSON: text, a number, a boolean, null, an array or an object",
);
const hook = functionSchema.optional();

const claim = z.object({
  agent: z.string().min(1),
  conclusion: json,
  confidence: fraction.optional(),
  basis: z.string().optional(),
  evidence: z.array(evidenceSchema).optional(),
  role: z.string().optional(),
  model: z.string().optional(),
  origin: z.string().optional(),
  hint: z.string().optional(),
});
const claimsSchema = z.object({ claims: z.array(claim).min(1, "expected at least one claim") });
const historySchema = z.object({
  history: z.array(z.object({ claims: z.array(claim), truth: json, question: z.string().optional() })),
});

export const sourceSchema = z.object({
  trust: fraction,
  recency: fraction.optional(),
  verifiability: fraction.optional(),
});

const table = z.custom((value) => z.core.util.isPlainObject(value), "expected a plain object");
const recordSchema = z.object({
  weight: z.number().nonnegative(),
  accuracy: fraction,
  cases: z.number().nonnegative(),
});

const optionsSchema = z.strictObject({
  sources: z.union([functionSchema, table], "expected a plain object of sources by ref, or a function").optional(),
  standing: z.object({ agents: table, overlap: table.optional() }).optional(),
  collusion: z
    .object(
      { pairs: z.array(z.object({ roles: z.tuple([z.string(), z.string()]) })) },
      "expected what findCollusion returned",
    )
    .optional(),
  dispute: z.enum(["fact", "plan", "resource", "preference", "meaning"]).optional(),
  rules: z.array(functionSchema).optional(),
  verify: hook,
  consult: hook,
  judge: hook,
  irreversible: z.union([functionSchema, z.array(json)], "expected a list of conclusions, or a function").optional(),
  normalize: hook,
});
const calibrateOptionsSchema = z.strictObject({ normalize: hook });
const RATE = "expected a number above 0 and below 1";
const collusionOptionsSchema = z.strictObject({
  normalize: hook,
  falseAlarmRate: z.number(RATE).gt(0, RATE).lt(1, RATE).optional(),
});

export function checkDispute<Conclusion>(
  claims: readonly Claim<Conclusion>[],
  options: ArbiterOptions<Conclusion>,
): void {
  parse(claimsSchema, { claims }, "invalid_claims", "The input to arbitrate");
  parse(optionsSchema, options, "invalid_option", "The options argument of arbitrate");
  const { sources, standing } = options;
  for (const [ref, source] of Object.entries(typeof sources === "object" ? sources : {})) {
    parse(sourceSchema, source, "invalid_option", `The source "${ref}"`);
  }
  // Only the claimants' entries, so that a small dispute does not pay for a large fleet.
  for (const role of new Set(claims.map(roleOf))) {
    const subject = `The standing of "${role}"`;
    parse(recordSchema.optional(), own(standing?.agents, role), "invalid_option", subject);
    const overlaps = Object.values(own(standing?.overlap, role) ?? {});
    if (overlaps.every((value) => typeof value === "number" && value >= 0 && value <= 1)) continue;
    throw new PurserError("invalid_option", `${subject} has an overlap outside 0 to 1. Pass what calibrate returned.`);
  }
}

export function checkHistory(history: unknown, options: unknown): void {
  parse(historySchema, { history }, "invalid_history", "The input to calibrate");
  parse(calibrateOptionsSchema, options, "invalid_option", "The options argument of calibrate");
}

export function checkCollusionInput(history: unknown, options: unknown): void {
  parse(historySchema, { history }, "invalid_history", "The input to findCollusion");
  parse(collusionOptionsSchema, options, "invalid_option", "The options argument of findCollusion");
}

export function roleOf({ role, agent }: Claim): string {
  return role ?? agent;
}
