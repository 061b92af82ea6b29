import { setTimeout as sleep } from "node:timers/promises";
import type { Reply } from "@purser/agents";
import { digest, type PastStep, type RecordedStep, stampsIn } from "@purser/core";
import type { Outcome } from "@purser/store/agent/steps";
import type { Instance, Report } from "@purser/store/agent/turns";
import { replyGistOf } from "../model/reply/gist.js";
import { isModelCall } from "../runtime/matching.js";
import type { Question } from "../runtime/step.js";
import { keyOf, type Tape } from "./tape.js";

/** The kinds of step whose outcomes come from outside the run. */
const FROM_OUTSIDE = [
  "call",
  "charge",
  "sleep",
  "now",
  "value",
  "budget",
  "standing",
  "approval",
  "afterStop",
  "waitFor",
  "callback",
];

export const isFromOutside = ({ request, isInternal }: Question): boolean =>
  FROM_OUTSIDE.includes(request.kind) && !isInternal;
/** Time and chance cost nothing, and have no effect. */
export const isCostly = ({ request, isFree }: Question): boolean =>
  !isFree && ["call", "approval", "charge"].includes(request.kind);

/** Takes the first of each key's steps that has not been taken. */
class Queues {
  private readonly queues = new Map<string, PastStep[]>();

  constructor(
    steps: PastStep[],
    keyFor: (step: PastStep) => string,
    private readonly taken: Set<PastStep>,
  ) {
    for (const step of steps.toReversed()) {
      const queue = this.queues.get(keyFor(step)) ?? [];
      this.queues.set(keyFor(step), queue);
      queue.push(step);
    }
  }

  /** Whether any step that was done has not been taken. */
  get hasMore(): boolean {
    return [...this.queues.values()].some((queue) =>
      queue.some((step) => !this.taken.has(step) && (step.outcome || step.started)),
    );
  }

  peek(key: string): PastStep | undefined {
    return this.queues.get(key)?.findLast((step) => !this.taken.has(step));
  }

  take(key: string): PastStep | undefined {
    const queue = this.queues.get(key) ?? [];
    for (let step = queue.pop(); step; step = queue.pop()) {
      if (this.taken.size < this.taken.add(step).size) return step;
    }
    return undefined;
  }
}

/** Answers one instance's questions from the steps of the instance that had its id, in a replay or in a successor. */
export abstract class Reel {
  protected readonly byRequest: Queues;
  protected readonly byLabel: Queues;
  /** Open steps that had an outcome, with its place in the original's order. */
  private readonly pending = new Map<Promise<unknown>, number>();

  constructor(
    protected readonly tape: Tape,
    protected readonly instance: Instance,
  ) {
    const [steps, taken] = [tape.stepsOf(instance.id), new Set<RecordedStep>()];
    this.byRequest = new Queues(steps, ({ label, hash }) => keyOf(label, hash), taken);
    this.byLabel = new Queues(steps, ({ label }) => label, taken);
  }

  /** The question to put in place of this one. `settled` resolves when the handler has its outcome. */
  abstract adapt(question: Question, hash: string, number: number, settled: Promise<Outcome>): Question;

  /** Whether a call of this tool is to need approval, if the earlier run has settled that. */
  gateOf?(tool: string, fingerprints: { approval: unknown; call: unknown }): boolean | undefined;

  /** Whether `ctx.patched` is to say yes: the earlier run's did, or that run did nothing beyond this point. */
  isPatched(name: string): boolean {
    return this.hadPatch(name) || !this.byRequest.hasMore;
  }

  hadPatch(name: string): boolean {
    return this.tape.patchesOf(this.instance.id).includes(name);
  }

  /** `twin` is the earlier step whose place in the order this one is to keep. */
  protected follow(label: string, twin: RecordedStep | undefined, settled: Promise<Outcome>): void {
    // This is the first to wait on it, and so comes before the handler.
    void settled.then((outcome) => outcome.error || this.restamp(label, outcome.value));
    if (twin?.order === undefined) return;
    this.pending.set(settled, twin.order);
    void settled.then(() => this.pending.delete(settled));
  }

  /** An id that no earlier instance had. */
  protected freshId(role: string, number: number, mark = ""): string {
    return `${role}#${mark}${digest([this.instance.id, number]).slice(0, 6)}`;
  }

  private restamp(label: string, value: unknown): void {
    const { stamps } = this.tape.playback;
    for (const [id, holder, field] of stampsIn(label, value)) {
      if (stamps[id] !== undefined) Reflect.set(holder, field, stamps[id]);
    }
  }

  protected recorded(question: Question, { outcome, order = 0, due = 0 }: RecordedStep, keepsOrder = true): Question {
    const gist = isModelCall(question.label) && outcome?.value ? replyGistOf(outcome.value as Reply) : undefined;
    return answered(question, async (signal) => {
      const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
      if (keepsOrder) await this.tape.pace.reach(due, signal);
      if (signal.aborted) return { cost: {} };
      // What it waits for may lead the handler to ask for more that came earlier still.
      for (let earlier = this.before(order); keepsOrder && earlier.length > 0; earlier = this.before(order)) {
        await Promise.race([Promise.all(earlier).then(() => sleep(0)), stopped]);
        if (signal.aborted) return { cost: {} };
      }
      return { cost: {}, outcome: JSON.stringify(outcome), health: outcome?.error ? undefined : "ok", gist };
    });
  }

  protected before(order: number): Promise<unknown>[] {
    return [...this.pending].flatMap(([settled, place]) => (place < order ? [settled] : []));
  }

  protected stalled(question: Question, outcome: string, wasUnfinished: boolean): Question {
    return answered(question, async (signal) => {
      // Whatever outran it can do so again.
      if (wasUnfinished) await this.tape.pace.stall(signal);
      return { cost: {}, outcome: signal.aborted ? undefined : outcome };
    });
  }
}

/** The same step, as a call that costs nothing. */
function answered(
  { label, fingerprint, request, load }: Question,
  perform: (signal: AbortSignal) => Promise<Report>,
): Question {
  // A tool's result must still count as progress, or the watchdog could see a loop that the original did not have.
  const capability = request.kind === "call" && request.capability?.kind === "tool" ? request.capability : undefined;
  return {
    label,
    fingerprint,
    load,
    request: { kind: "call", capability },
    work: { terms: () => ({ need: {} }), perform },
  };
}

/** A spawn or a handoff, with the id that its new instance is to have. */
export function named(question: Question, name: string): Question {
  const { request } = question;
  if (request.kind === "spawn") return { ...question, request: { ...request, name: request.name ?? name } };
  return request.kind === "handoff"
    ? { ...question, request: { ...request, order: { ...request.order, name } } }
    : question;
}

/** The fleet has learned from this decision once already. */
export function unlearned(question: Question): Question {
  const { request } = question;
  return request.kind === "decision"
    ? { ...question, request: { ...request, lesson: undefined, ruling: undefined } }
    : question;
}

/** The client's words come only once, whatever else is done afresh. */
export function heardClient({ request }: Question, { outcome }: RecordedStep): boolean {
  if (request.kind === "receive") return outcome?.value !== undefined;
  return outcome?.messages !== undefined && outcome.value === undefined;
}

/** It timed out before, perhaps after hours; or the client stopped it. */
export function wasCutShort({ request }: Question, { outcome }: RecordedStep): boolean {
  const code = outcome?.error?.code ?? "";
  return ["receive", "watch"].includes(request.kind) && ["timeout", "reply_stopped"].includes(code);
}

const MAIL_PATIENCE_MS = 5_000;

/** A glance at the mailbox that found a message before. Its sender may be slower this time, so it waits a while. */
export function patientGlance(question: Question, twin: RecordedStep | undefined): Question | undefined {
  const { request } = question;
  if (request.kind !== "receive" || !request.isGlance || twin?.order === undefined || twin.outcome) return undefined;
  return { ...question, request: { ...request, timeoutMs: MAIL_PATIENCE_MS } };
}

/** No child was started, for a reason that would not come about again. */
export function wasRefused({ outcome, started }: RecordedStep): boolean {
  const code = outcome?.error?.code;
  return code === "budget_exhausted" || (code === "reply_stopped" && !started);
}
