import { type Decision, durationSchema, parse, type Summary, summarySchema } from "@purser/core";
import { z } from "zod";
import type { Scope } from "./scope.js";

export const questionSchema = z.strictObject({ summary: summarySchema, timeoutMs: durationSchema.optional() });

export async function askPerson({ execution }: Scope, given: { summary: Summary }): Promise<Decision> {
  const { summary, timeoutMs } = parse(questionSchema, given, "invalid_option", "The question of ctx.approval");
  const question = { kind: "question", details: JSON.stringify({ summary }), timeoutMs } as const;
  // A yes to one question must not be replayed as a yes to another.
  return execution.ask({ label: "approval", fingerprint: summary, request: { kind: "approval", question } });
}
