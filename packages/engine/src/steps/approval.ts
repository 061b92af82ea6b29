import { type Decision, durationSchema, GO_ON, PurserError, parse, type Summary, summarySchema } from "@purser/core";
import { z } from "zod";
import type { Scope } from "../runtime/scope.js";

export const questionSchema = z.strictObject({ summary: summarySchema, timeoutMs: durationSchema.optional() });

export async function askPerson({ execution }: Scope, given: { summary: Summary }): Promise<Decision> {
  const { summary, timeoutMs } = parse(questionSchema, given, "invalid_option", "The question of ctx.approval");
  const question = { kind: "question", details: JSON.stringify({ summary }), timeoutMs } as const;
  // A yes to one question must not be replayed as a yes to another.
  return execution.ask({ label: "approval", fingerprint: summary, request: { kind: "approval", question } });
}

export async function askToGoOn({ execution }: Scope, summary: string): Promise<void> {
  const question = { kind: "question", details: JSON.stringify({ summary }) } as const;
  const { approved } = await execution.ask<Decision>({ label: GO_ON, request: { kind: "approval", question } });
  if (!approved)
    throw new PurserError("rejected", "Nobody agreed to go on from the earlier run.", { stopReason: "rejected" });
}
