import { setTimeout as sleep } from "node:timers/promises";
import type { Reply } from "@purser/agents";
import { digest, GO_ON, type RecordedStep, stampsIn } from "@purser/core";
import type { Outcome } from "@purser/store/steps";
import type { Instance, Report } from "@purser/store/turns";
import { replyGistOf } from "../model/reply/gist.js";
import { failed, type Question } from "../step.js";
import { Doubts } from "./doubts.js";
import { keyOf, type Tape } from "./tape.js";

/** The kinds of step whose outcomes come from outside the run. */
const FROM_OUTSIDE = ["call", "charge", "sleep", "now", "value", "budget", "standing", "approval"];

/** Takes the first of each key's steps that has not been taken. */
class Queues {
  private readonly queues = new Map<string, RecordedStep[]>();

  constructor(
    steps: RecordedStep[],
    keyFor: (step: RecordedStep) => string,
    private readonly taken: Set<RecordedStep>,
  ) {
    for (const step of steps.toReversed()) {
      const queue = this.queues.get(keyFor(step)) ?? [];
      this.queues.set(keyFor(step), queue);
      queue.push(step);
    }
  }

  take(key: string): RecordedStep | undefined {
    const queue = this.queues.get(key) ?? [];
    for (let step = queue.pop(); step; step = queue.pop()) {
      if (this.taken.size < this.taken.add(step).size) return step;
    }
    return undefined;
  }
}

/** In a replay or a successor of a run, it answers one instance's questions from the steps of the instance that had its id. */
export class Player {
  private readonly byRequest: Queues;
  private readonly byLabel: Queues;
  /** Open steps that had an outcome, with its place in the original's order. */
  private readonly pending = new Map<Promise<unknown>, number>();
  /** Set if the run is a successor. */
  private readonly doubts: Doubts | undefined;

  constructor(
    private readonly tape: Tape,
    private readonly instance: Instance,
  ) {
    const [steps, taken] = [tape.stepsOf(instance.id), new Set<RecordedStep>()];
    this.byRequest = new Queues(steps, ({ label, hash }) => keyOf(label, hash), taken);
    this.byLabel = new Queues(steps, ({ label }) => label, taken);
    this.doubts = tape.playback.succession && new Doubts(steps, tape.playback.succession);
  }

  /** The question to put in place of this one. `settled` resolves when the handler has its outcome. */
  adapt(question: Question, hash: string, number: number, settled: Promise<Outcome>): Question {
    const { label, request } = question;
    const twin = this.byRequest.take(keyOf(label, hash));
    const isLive = this.isLive(twin);
    // This is the first to wait on it, and so comes before the handler.
    void settled.then((outcome) => outcome.error || this.restamp(label, outcome.value));
    if (!isLive && twin?.order !== undefined) {
      this.pending.set(settled, twin.order);
      void settled.then(() => this.pending.delete(settled));
    }
    if (request.kind === "spawn" || request.kind === "handoff") {
      if (!isLive && twin?.outcome?.error?.code === "budget_exhausted") return this.recorded(question, twin);
      const { order } = request;
      const fresh = `${order.role}#${digest([this.instance.id, number]).slice(0, 6)}`;
      const name = (twin ?? this.byLabel.take(label))?.started ?? fresh;
      return {
        ...question,
        request:
          request.kind === "spawn"
            ? { ...request, name: request.name ?? name }
            : { ...request, order: { ...order, name } },
      };
    }
    // The fleet has learned from this run once already.
    if (request.kind === "decision" && (twin || !this.doubts))
      return { ...question, request: { ...request, lesson: undefined, ruling: undefined } };
    if (!isLive && twin && this.isFutileWait(question, twin)) return this.recorded(question, twin);
    if (!FROM_OUTSIDE.includes(request.kind) || question.isInternal) return question;
    if (this.doubts) return this.goOn(this.doubts.guard(question, twin), twin);

    const known = twin ?? this.tape.anyOf(this.instance.role, keyOf(label, hash));
    if (this.guardsRealEffect(question) || (isLive && this.mayRun(question, known))) return question;
    if (known?.outcome) return this.recorded(question, known, known === twin && !isLive);
    if (question.isFree) return question;
    // Time and chance cost nothing.
    return request.kind === "call" || request.kind === "approval" || request.kind === "charge"
      ? this.missing(question, Boolean(twin))
      : question;
  }

  private goOn(question: Question, twin: RecordedStep | undefined): Question {
    const { label, request, isFree } = question;
    // A successor has a budget of its own, and its own question to answer.
    if (request.kind === "budget" || label === GO_ON) return question;
    if (twin?.outcome) return this.recorded(question, twin);
    const failure = this.tape.failureOf(this.instance.id);
    if (!failure || isFree || !["call", "approval", "charge"].includes(request.kind)) return question;
    // Its parent went on without it, so it must get no further than it did.
    const { code, message, stopReason } = failure;
    return this.stalled(question, failed({ code, message, stopReason }), true);
  }

  private restamp(label: string, value: unknown): void {
    const { stamps } = this.tape.playback;
    for (const [id, holder, field] of stampsIn(label, value)) {
      if (stamps[id] !== undefined) Reflect.set(holder, field, stamps[id]);
    }
  }

  /** It timed out before, perhaps after hours, and no live role could end it now. */
  private isFutileWait({ request }: Question, { outcome }: RecordedStep): boolean {
    const { live = [] } = this.tape.playback;
    return ["receive", "watch"].includes(request.kind) && outcome?.error?.code === "timeout" && live.length === 0;
  }

  /** An old yes may stand for a recorded effect, and never for a real one, which may come later or in another role. */
  private guardsRealEffect({ request, tool }: Question): boolean {
    const { allow = [] } = this.tape.playback;
    if (request.kind !== "approval") return false;
    return tool ? allow.includes(tool.name) && this.isLive(undefined) : allow.length > 0;
  }

  private isLive(twin: RecordedStep | undefined): boolean {
    const { live = [], from } = this.tape.playback;
    return live.includes(this.instance.role) || (from !== undefined && (twin?.seq ?? from) >= from);
  }

  private mayRun({ request, tool }: Question, known: RecordedStep | undefined): boolean {
    const { allow = [] } = this.tape.playback;
    if (tool) return tool.effect === "read" || allow.includes(tool.name);
    // The same time, chance and decisions leave only what was meant to differ.
    return !["now", "value", "sleep", "standing", "approval"].includes(request.kind) || !known?.outcome;
  }

  private recorded(question: Question, { outcome, order = 0, due = 0 }: RecordedStep, keepsOrder = true): Question {
    const isReply = question.label.startsWith("model ") && outcome && !outcome.error;
    const gist = isReply ? replyGistOf(outcome.value as Reply) : undefined;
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

  private before(order: number): Promise<unknown>[] {
    return [...this.pending].flatMap(([settled, place]) => (place < order ? [settled] : []));
  }

  private missing(question: Question, wasUnfinished: boolean): Question {
    const { label, tool } = question;
    const remedy =
      tool && tool.effect !== "read"
        ? `make "${this.instance.role}" live and allow "${tool.name}"`
        : `make "${this.instance.role}" live`;
    const problem = wasUnfinished
      ? "had not finished when the original ended"
      : "was not asked in the original, or not with these arguments";
    const outcome = failed({ code: "not_recorded", message: `"${label}" ${problem}. To have it done, ${remedy}.` });
    return this.stalled(question, outcome, wasUnfinished);
  }

  private stalled(question: Question, outcome: string, wasUnfinished: boolean): Question {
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
