import { randomBytes } from "node:crypto";
import type { StepRequest } from "@purser/store/agent/steps";
import type { Ask, Try } from "@purser/store/agent/turns";
import type { Step, Terms, Work } from "./step.js";

const BATCH_ITEMS = 500;
const BATCH_BYTES = 4 * 1024 * 1024;

export interface Batch {
  asks: Ask[];
  tries: Try[];
}

function sizeOf(request: StepRequest): number {
  if ("value" in request) return request.value.length;
  if ("message" in request) return (request.message.payload?.length ?? 0) + (request.message.refs?.length ?? 0);
  if ("question" in request) return request.question.details.length + (request.pin?.length ?? 0);
  if (!("order" in request)) return 0;
  const { input = "", messages = "", refs = "" } = request.order;
  return input.length + messages.length + refs.length;
}

const CALL_PREFIX = randomBytes(6).toString("hex");
let callCount = 0;

/** What a handler has asked and Redis has yet to hear: new steps, and calls that are ready for a try. */
export class Outbox {
  private readonly unsent = new Map<Step, StepRequest>();
  /** With its terms, once they are known. */
  private readonly toTry = new Map<Step, Terms | "pending" | undefined>();

  constructor(private readonly onChange: () => void) {}

  get hasAsks(): boolean {
    return this.unsent.size > 0;
  }

  get isEmpty(): boolean {
    return this.unsent.size === 0 && this.toTry.size === 0;
  }

  add(step: Step, request: StepRequest): void {
    this.unsent.set(step, request);
    if (step.work) this.retry(step);
  }

  retry(step: Step): void {
    if (!this.toTry.has(step)) this.toTry.set(step, undefined);
  }

  /** The journal has this step already. */
  recorded(step: Step): void {
    this.unsent.delete(step);
  }

  /** The handler is about to learn that its reply was stopped. What it has asked so far was part of that reply. */
  noteStop(): void {
    for (const [step, request] of this.unsent) this.unsent.set(step, Object.assign({ wasStopped: true }, request));
  }

  withdraw(step: Step): void {
    this.toTry.delete(step);
  }

  /** As much as one script may take. */
  take({ withTries }: { withTries: boolean }): Batch {
    const batch: Batch = { asks: [], tries: [] };
    let bytes = 0;
    for (const [step, request] of this.unsent) {
      if (batch.asks.length === BATCH_ITEMS || bytes >= BATCH_BYTES) break;
      const { name, isRepeat } = step.naming ?? {};
      batch.asks.push({
        step: step.number,
        label: JSON.stringify(step.label),
        hash: step.hash,
        name,
        isRepeat,
        request,
      });
      bytes += sizeOf(request);
      this.unsent.delete(step);
    }
    for (const step of withTries ? this.toTry.keys() : []) {
      if (batch.tries.length === BATCH_ITEMS || bytes >= BATCH_BYTES || this.unsent.has(step)) break;
      const terms = this.termsOf(step);
      if (!terms) continue;
      batch.tries.push({ ...terms, step: step.number, call: `${CALL_PREFIX}-${(callCount++).toString(36)}` });
      const { event = "", request: { messages = "", headText = "", shared = [] } = {} } = terms;
      bytes += event.length + messages.length + headText.length;
      for (const part of shared) bytes += part.messages.length;
      this.toTry.delete(step);
    }
    batch.tries.sort((one, other) => one.step - other.step);
    return batch;
  }

  /** Terms are worked out only here, so that a replay does not count the tokens of calls that are long over. */
  private termsOf(step: Step): Terms | undefined {
    const known = this.toTry.get(step);
    if (known) return known === "pending" ? undefined : known;
    const terms = (step.work as Work).terms();
    if (!(terms instanceof Promise)) return terms;
    this.toTry.set(step, "pending");
    void terms.then((value) => {
      if (this.toTry.has(step)) this.toTry.set(step, value);
      this.onChange();
    });
    return undefined;
  }
}
