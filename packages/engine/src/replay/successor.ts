import { setTimeout as sleep } from "node:timers/promises";
import { GO_ON, type PastStep } from "@purser/core";
import type { Outcome } from "@purser/store/agent/steps";
import type { Instance } from "@purser/store/agent/turns";
import { hashOfEntry } from "@purser/store/run/threads";
import { failed, hashOf, type Question, type Terms } from "../runtime/step.js";
import {
  heardClient,
  isCostly,
  isFromOutside,
  named,
  patientGlance,
  Reel,
  unlearned,
  wasCutShort,
  wasRefused,
} from "./reel.js";
import { keyOf, type Tape } from "./tape.js";

/** In the id of an instance that may be standing in for an earlier one which had effects. */
const STAND_IN = "anew-";

const DOUBTS = {
  begun: "It began in an earlier run, which ended with no word of its outcome.",
  blind: "An earlier run may have made it, and Redis no longer has all of that run.",
  strayed: "An earlier run made a call like it with other arguments, and this run has not come to that call.",
  moved: "Another agent made the same call in an earlier run.",
};

/** In a run that goes on from others, what they finished is reused, and the rest is really done. */
export class Successor extends Reel {
  /** By label: how many steps with effects the earlier runs had, that this instance has yet to come to. */
  private readonly unreached = new Map<string, number>();
  private readonly said = [...(this.tape.playback.succession?.said ?? [])];

  constructor(tape: Tape, instance: Instance) {
    super(tape, instance);
    for (const { label, isEffect } of tape.stepsOf(instance.id)) if (isEffect) this.count(label, 1);
  }

  adapt(question: Question, hash: string, number: number, settled: Promise<Outcome>): Question {
    const { label, request } = question;
    const twin = this.byRequest.take(keyOf(label, hash));
    if (twin?.isEffect) this.count(label, -1);
    this.follow(label, twin, settled);
    if (request.kind === "spawn" || request.kind === "handoff") {
      if (twin && wasRefused(twin)) return this.recorded(question, twin);
      const mark = this.hasStrayed(label) ? STAND_IN : "";
      return named(question, twin?.started ?? this.freshId(request.order.role, number, mark));
    }
    if (request.kind === "remember" && this.wasSaid(request.value))
      return { label, request: { kind: "value", value: "null" } };
    if (twin && (wasCutShort(question, twin) || heardClient(question, twin))) return this.recorded(question, twin);
    if (!isFromOutside(question)) return twin ? (patientGlance(question, twin) ?? unlearned(question)) : question;
    // A successor has a budget of its own, and its own question to answer, and its own client's messages.
    if (["budget", "afterStop"].includes(request.kind) || label === GO_ON) return question;
    // A rule is asked only about a call that never began, and what it said then may no longer hold.
    if (request.kind === "call" && request.ofReply) return question;
    if (twin?.outcome) return this.recorded(question, twin);
    const failure = this.tape.failureOf(this.instance.id);
    if (!failure || !isCostly(question)) return this.last(this.guarded(question, hash, twin));
    // Its parent went on without it, so it must get no further than it did.
    const { code, message, stopReason } = failure;
    return this.stalled(question, failed({ code, message, stopReason }), true);
  }

  override gateOf(tool: string, { approval, call }: { approval: unknown; call: unknown }): boolean | undefined {
    if (this.byRequest.peek(keyOf(`approval of ${tool}`, hashOf(approval)))) return true;
    const { outcome, hasBegun, isInDoubt } = this.byRequest.peek(keyOf(`call ${tool}`, hashOf(call))) ?? {};
    return outcome || hasBegun || isInDoubt ? false : undefined;
  }

  /** Whether the thread has this message from an earlier run. Each stands for one that this run would add. */
  private wasSaid(entry: string): boolean {
    const at = this.said.indexOf(hashOfEntry(JSON.parse(entry)));
    return at >= 0 && this.said.splice(at, 1).length > 0;
  }

  private hasStrayed(label: string): boolean {
    return Boolean(this.unreached.get(label)) || this.instance.id.includes(`#${STAND_IN}`);
  }

  /** A person is asked about each call by which this run could repeat an earlier one's effect. */
  private guarded(question: Question, hash: string, twin: PastStep | undefined): Question {
    const { label, request, tool } = question;
    if (request.kind !== "call" || !tool || tool.effect === "read") return question;
    // Its key makes an idempotent call safe to make again. Other arguments, or another agent, give another key.
    const doubt =
      (this.tape.playback.succession?.isBlind && DOUBTS.blind) ||
      (twin?.isInDoubt && tool.effect === "unsafe" && DOUBTS.begun) ||
      (!twin && this.hasStrayed(label) && DOUBTS.strayed) ||
      (!twin && this.tape.wasEffectOfAnother(this.instance.id, keyOf(label, hash)) && DOUBTS.moved);
    return doubt ? { ...question, request: { ...request, unsafe: true, doubt: JSON.stringify(doubt) } } : question;
  }

  /** Has a real call wait for all that is being reused. If it overtook that, the handler would seem to have strayed. */
  private last(question: Question): Question {
    const { work } = question;
    if (!work) return question;
    const terms = async (): Promise<Terms> => {
      // The handler may be about to ask for more that is recorded.
      await sleep(0);
      const done = new AbortController();
      const stall = this.tape.pace.stall(done.signal).then(() => done.abort());
      while (!done.signal.aborted && this.before(Number.POSITIVE_INFINITY).length > 0) {
        await Promise.race([Promise.all(this.before(Number.POSITIVE_INFINITY)).then(() => sleep(0)), stall]);
      }
      done.abort();
      return work.terms();
    };
    return { ...question, work: { terms, perform: (...args) => work.perform(...args) } };
  }

  private count(label: string, change: number): void {
    this.unreached.set(label, (this.unreached.get(label) ?? 0) + change);
  }
}
