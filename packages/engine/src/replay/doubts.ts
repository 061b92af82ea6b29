import type { PastStep, Succession } from "@purser/core";
import type { Question } from "../step.js";

const BEGUN = "It began in an earlier run, which ended with no word of its outcome.";
const UNKNOWN = "An earlier run may have made it, and Redis no longer has that run.";
const STRAYED = "An earlier run called this tool with other arguments, and this run has not come to that call.";

/** Finds the calls by which a successor could repeat an earlier run's effect. A person is asked about each. */
export class Doubts {
  /** By label: how many calls with effects the earlier runs made, that this instance has yet to come to. */
  private readonly unreached = new Map<string, number>();

  constructor(
    steps: PastStep[],
    private readonly succession: Succession,
  ) {
    for (const { label, isEffect } of steps) if (isEffect) this.count(label, 1);
  }

  /** Must be given each question, with the earlier step that asked the same. */
  guard(question: Question, twin: PastStep | undefined): Question {
    const { label, request, tool } = question;
    if (twin?.isEffect) this.count(label, -1);
    if (request.kind !== "call" || !tool || tool.effect === "read") return question;
    // The same key makes an idempotent call safe to make again, and other arguments give another key.
    const ifUnsafe = twin?.isInDoubt ? BEGUN : !twin && this.succession.isBlind && UNKNOWN;
    const doubt = (tool.effect === "unsafe" && ifUnsafe) || (!twin && this.unreached.get(label) && STRAYED);
    return doubt ? { ...question, request: { ...request, unsafe: true, doubt: JSON.stringify(doubt) } } : question;
  }

  private count(label: string, change: number): void {
    this.unreached.set(label, (this.unreached.get(label) ?? 0) + change);
  }
}
