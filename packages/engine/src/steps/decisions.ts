import { type Claim, encodePayload, type Standing } from "@purser/core";
import type { Delivered } from "@purser/store/agent/steps";
import type { LabelledCase } from "@purser/store/fleet/standing";
import type { Scope } from "../runtime/scope.js";

interface DecisionRecord<Details> {
  /** What was decided on, such as `verdict`. It names the payload's field. */
  topic: "verdict" | "acceptance";
  details: Details;
  /** For a verdict: all that it weighed. */
  claims?: Claim[];
  /** For a verdict: what the claims answer. */
  question?: string;
  /** For a verdict: its rung and outcome, to be counted. */
  ruling?: string;
  /** Default: the instance itself. */
  recipient?: string;
  /** The recipient's work is not accepted, and may be done again. */
  refuses?: true;
  refs?: string[];
  /** What it teaches about who is to be believed. */
  lesson?: LabelledCase;
}

/** Writes a `decision` envelope, and returns the details as they stand there. */
export async function recordDecision<Details>(
  { fleet, execution }: Scope,
  record: DecisionRecord<Details>,
): Promise<Details> {
  const { topic, details, claims, question, recipient, refs, lesson, ruling, refuses } = record;
  const value = encodePayload({ ok: true, [topic]: details, claims, question }, `The ${topic}`, fleet.limits) as string;
  const request = {
    kind: "decision",
    topic,
    value,
    recipient,
    ruling,
    refuses,
    refs: JSON.stringify(refs),
    lesson: JSON.stringify(lesson),
  } as const;
  const { payload } = await execution.ask<Delivered<Record<string, Details>>>({
    label: topic,
    fingerprint: claims?.map(({ conclusion }) => conclusion),
    request,
  });
  return payload[topic] as Details;
}

export async function readStanding({ execution }: Scope): Promise<Standing> {
  return (
    (await execution.ask<Standing | undefined>({ label: "standing", request: { kind: "standing" } })) ?? { agents: {} }
  );
}
