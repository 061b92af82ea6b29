import { AsyncLocalStorage } from "node:async_hooks";
import { setMaxListeners } from "node:events";
import { setImmediate as nextMacrotask } from "node:timers/promises";
import { PurserError, Wakeup } from "@purser/core";
import type { Outcome } from "@purser/store/agent/steps";
import type { Ending, Instance, JournalEntry } from "@purser/store/agent/turns";
import { unlessRefused } from "@purser/store/sealing/errors";
import { InstanceSeal } from "@purser/store/sealing/instance";
import type { Keyring } from "@purser/store/sealing/keyring";
import type { Reel } from "../replay/reel.js";
import { isModelCall, Matching, type Mismatch } from "./matching.js";
import { Outbox } from "./outbox.js";
import { sizeOf } from "./size.js";
import { errorOf, hashOf, type Question, type Step, type Work } from "./step.js";

/** The execution whose `ctx.step` function is running. */
export const insideStep = new AsyncLocalStorage<Execution>();

/**
 * One run of a handler in this process, fed from its journal. It knows nothing of Redis, and behaves the same live
 * and in replay: outcomes reach the handler one per macrotask, in journal order, so its steps come in the same order.
 */
export class Execution {
  /** Notified whenever the turn has something new to look at. */
  readonly wakeup = new Wakeup();
  readonly outbox = new Outbox(this.wakeup.notify);
  readonly matching = new Matching();
  /** Steps with no outcome yet, by number. */
  readonly open = new Map<number, Step>();
  /** How much of the journal it has been given. */
  received = 0;
  /** Positions below this were handed to the handler by an earlier turn; -1 is its very start. */
  seen = -1;
  ending: Ending | undefined;
  nextStep = 1;
  /** A rough count of all that its handler has been given or has sent, any of which it may still hold. */
  bytes = 0;
  /** Set if the run is a replay or a successor of another. */
  player: Reel | undefined;

  /** The last step that each piece of work was asked as. */
  private readonly attempts = new WeakMap<Work, number>();
  private fault: { error: unknown } | undefined;
  private position = -1;
  private inbox: JournalEntry[] = [];
  private isDiscarded = false;
  private controller: AbortController | undefined;

  /** `index` is the instance's place in its run. `seal` is for an instance of a sealed run. */
  constructor(
    readonly tenant?: string,
    readonly index = 0,
    readonly seal?: InstanceSeal,
  ) {}

  /** Starts `handler` on the instance, once that is opened. If it cannot be, the execution's first turn meets the reason. */
  static of(keys: Keyring, ref: string, stored: Instance, handler: (instance: Instance) => Promise<Ending>): Execution {
    const execution = unlessRefused(
      () => new Execution(stored.tenant, Number(ref.split(".")[1]), InstanceSeal.of(keys, ref, stored)),
      (error) => Object.assign(new Execution(), { fault: { error } }),
    );
    if (!execution.fault) execution.start(() => handler(execution.seal?.instance ?? stored));
    return execution;
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.isDiscarded) this.controller.abort();
    setMaxListeners(0, this.controller.signal);
    return this.controller.signal;
  }

  get isReplaying(): boolean {
    return this.position < this.seen;
  }

  /** `handler` is called in the first turn's first macrotask. It rejects only if it could not be set up. */
  start(handler: () => Promise<Ending>): void {
    Promise.resolve()
      .then(handler)
      .then(
        (ending) => {
          this.ending = ending;
        },
        (error) => this.halt(error),
      )
      .finally(this.wakeup.notify);
  }

  /** Gives the handler nothing more, and has its turn meet this error. */
  halt(error: unknown): void {
    this.fault ??= { error };
    this.wakeup.notify();
  }

  /** Resolves with the step's outcome, good or bad. `otherwise` is asked only if the journal has another step in its place. */
  attempt(question: Question, otherwise?: (label: string) => Question): Promise<Outcome> {
    const { label } = question;
    if (insideStep.getStore() === this) {
      throw new PurserError(
        "ctx_in_step",
        `"${label}" was asked inside ctx.step, whose function does not run on replay. Move it out of the step.`,
      );
    }
    let settle: Step["settle"] = () => {};
    const settled = new Promise<Outcome>((resolve) => {
      settle = resolve;
    });
    // A branch that outlives its handler gets no further.
    if (this.ending) return settled;
    const number = this.nextStep++;
    const { request, ...fields } = this.read(question, number, settled);
    const step: Step = { number, ...fields, settle };
    step.otherwise = otherwise && ((recorded) => this.read(otherwise(recorded), number, settled));
    this.open.set(number, step);
    this.bytes += sizeOf(request);
    const retryOf = question.work && this.attempts.get(question.work);
    if (question.work) this.attempts.set(question.work, number);
    this.outbox.add(step, retryOf && request.kind === "call" ? { ...request, retryOf } : request);
    this.wakeup.notify();
    return settled;
  }

  private read(
    question: Question,
    number: number,
    settled: Promise<Outcome>,
  ): Omit<Step, "number" | "settle"> & Pick<Question, "request"> {
    const { label, fingerprint, naming } = question;
    const hash = hashOf(fingerprint);
    const { request, work, load } = this.player?.adapt(question, hash, number, settled) ?? question;
    const { capability, unsafe: isUnsafe = false } = request.kind === "call" ? request : {};
    return { label, hash, naming, request, work, load, capability, isUnsafe };
  }

  /** Whether the step is the one that the journal has, or could be made so. */
  private matches(step: Step, recorded: Extract<JournalEntry, { ask: number }>): boolean {
    const { label, hash } = recorded;
    if (isModelCall(label) && isModelCall(step.label))
      return this.matching.isSameModelCall(step, recorded, () => [...this.open.values()]);
    if (step.label === label) return step.hash === hash;
    const other = step.otherwise?.(label);
    if (other?.label !== label || other.hash !== hash) return false;
    Object.assign(step, other);
    this.outbox.withdraw(step);
    if (step.work) this.outbox.retry(step);
    return true;
  }

  /** Resolves with the step's value, or throws its error. */
  async ask<Value>(question: Question): Promise<Value> {
    const outcome = await this.attempt(question);
    if (outcome.error) throw errorOf(question.label, outcome.error);
    return outcome.value as Value;
  }

  /**
   * The label that the journal has for the step that would be asked next, if it has got that far.
   * Only for a handler's first few steps: later ones may be in a batch that is yet to be read.
   */
  recordedNext(): string | undefined {
    const entry = this.inbox.find((one) => "ask" in one && one.ask === this.nextStep);
    return entry && "ask" in entry ? entry.label : undefined;
  }

  /** Takes entries that start at position `from`, passing over those that it has. False if that leaves a gap. */
  receive(from: number, entries: JournalEntry[], { isOwn = false } = {}): boolean {
    if (from > this.received) return false;
    let fresh = entries.slice(this.received - from);
    const { seal } = this;
    try {
      if (seal) fresh = fresh.map((entry) => (isOwn ? seal.own(entry) : seal.entry(entry)));
    } catch (error) {
      this.halt(error);
      return true;
    }
    this.inbox.push(...fresh);
    this.bytes += sizeOf(fresh);
    this.received += fresh.length;
    return true;
  }

  /**
   * Hands the handler all that has been received, and lets it run until it can only wait.
   * `stalled` means that the journal has a step which the handler, busy with I/O of its own, has yet to ask.
   */
  async catchUp(): Promise<"caught_up" | "stalled" | Mismatch> {
    await nextMacrotask();
    if (this.fault) throw this.fault.error;
    for (let entry = this.inbox[0]; entry; entry = this.inbox[0]) {
      if ("ask" in entry) {
        const step = this.open.get(entry.ask);
        if (!step && !this.ending && this.open.size === 0) return "stalled";
        if (!step || !this.matches(step, entry)) {
          return { step: entry.ask, recorded: entry.label, asked: step?.label };
        }
        this.outbox.recorded(step);
      }
      this.inbox.shift();
      this.position++;
      if ("ready" in entry) this.retry(entry.ready);
      if ("outcome" in entry) await this.deliver(entry.step, entry.outcome);
    }
    return this.matching.conflict ?? "caught_up";
  }

  retry(number: number): void {
    const step = this.open.get(number);
    if (step) this.outbox.retry(step);
  }

  private async deliver(number: number, outcome: Outcome): Promise<void> {
    const step = this.open.get(number) as Step;
    this.open.delete(number);
    this.outbox.withdraw(step);
    if (this.ending) return;
    if (outcome.error?.code === "reply_stopped") this.outbox.noteStop();
    step.settle(step.load && !outcome.error ? await this.loaded(outcome, step.load) : outcome);
    await nextMacrotask();
  }

  private async loaded(outcome: Outcome & { error?: undefined }, load: NonNullable<Step["load"]>): Promise<Outcome> {
    const value = await load(outcome.value);
    if (value !== outcome.value) this.bytes += sizeOf(value);
    return outcome.shown === undefined
      ? { ...outcome, value }
      : { ...outcome, value, shown: await load(outcome.shown) };
  }

  /** Its promises are left pending, so no `catch` or `finally` in the handler runs for a reason that replay lacks. */
  discard(): void {
    this.isDiscarded = true;
    this.controller?.abort();
  }
}
