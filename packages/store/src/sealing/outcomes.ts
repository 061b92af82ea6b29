import { type BoardEntry, CLIENT, type Standing } from "@purser/core";
import type { Delivered, Outcome, StepError } from "../agent/steps.js";
import { openEntry } from "./board.js";
import { type Carried, defined, openAnswer, openDecision, openMessage, openSteer } from "./envelopes.js";
import { demand } from "./errors.js";
import type { Opened } from "./keyring.js";
import type { Author, Expectation } from "./requests.js";
import { type Box, CLIENT_SCOPE, type RunSeal, taskOf } from "./run-seal.js";
import { isFigures, isLabel, scriptError } from "./script-words.js";

export interface Asked extends Expectation {
  step: number;
  /** A hash of its label and fingerprint. */
  asked: string;
}

export interface Reader extends Author {
  index: number;
  isFirstOfTask: boolean;
  isChild: boolean;
}

type Stored = Record<string, unknown> & Box;
const WHAT = "A stored outcome";

/** Whether scripts could have given an instance of that role this id. */
export const isIdOf = (id: unknown, role: string | undefined, name: string | undefined): boolean =>
  name === undefined ? typeof id === "string" && id.replace(/#\d+$/, "") === role : id === name;

/** Opens one instance's outcomes, in order. Each must be of a kind that its step can have, and be meant for that step. */
export class OutcomeReader {
  /** The seals of the messages and events that it has had. None may come twice. */
  private readonly received = new Set<string>();
  private readonly versions = new Map<string, number>();
  /** The step that started each of its children. */
  private readonly children = new Map<string | undefined, number>();

  constructor(
    private readonly seal: RunSeal,
    private readonly reader: Reader,
  ) {}

  open(ask: Asked, outcome: unknown): Outcome {
    const stored: Stored = Object(outcome);
    if (stored.error !== undefined) return { error: this.error(ask, Object(stored.error)) };
    const messages = stored.messages === undefined ? undefined : this.steers(ask, stored.messages);
    if (ask.kind === "call" && (!messages || "$" in stored))
      return { ...this.result(ask, stored), ...defined({ messages }) };
    const pin = ask.kind === "approval" ? this.seal.value(stored.pin, "pin", this.reader.id, ask.step) : undefined;
    return defined({ value: this.value(ask, stored.value), pin, messages });
  }

  /** A worker seals for its step, and a person for a question that the step put. */
  private isFor({ step, asked }: Asked, { place: [, owner, number, about] }: Opened<unknown>): boolean {
    const question = `${this.seal.runId}.${this.reader.index}.${step}`;
    return (
      about === asked &&
      (number === null ? `${owner}.`.startsWith(`${question}.`) : owner === this.reader.id && number === step)
    );
  }

  private error(ask: Asked, stored: Stored): StepError {
    if ("$" in stored) {
      const opened = this.seal.open<StepError>(stored, "error");
      demand(this.isFor(ask, opened), WHAT);
      return opened.value;
    }
    const partial =
      stored.partial === undefined ? undefined : this.seal.openText(stored.partial, [this.reader.id, ask.step], 0);
    return defined({ ...scriptError(this.seal.keys, stored), partial });
  }

  private result(ask: Asked, stored: Stored): object {
    const opened = this.seal.open<object>(stored, "outcome");
    // Another try at the same task may have made this very call: see effects.lua.
    const isRepeat =
      stored.isRepeat === true && this.reader.isChild && opened.place[4] === "effect" && opened.place[3] === ask.asked;
    demand(isRepeat || this.isFor(ask, opened), WHAT);
    return isRepeat ? { isRepeat, ...opened.value } : opened.value;
  }

  private once<Value>({ nonce, value }: Opened<Value>): Value {
    demand(this.received.size < this.received.add(nonce).size, "A message that came twice");
    return value;
  }

  private steer(payload: unknown): { ok: true; message: unknown } {
    const opened = openSteer(this.seal, Object(payload).message);
    const [, target, to] = opened.place;
    const { id, isChild, isFirstOfTask } = this.reader;
    // A message follows its agent's task through handoffs.
    const isOwn = to === null ? !isChild : to === id || !isFirstOfTask;
    demand(isOwn && (target === this.seal.runId || target === this.reader.thread), "A stored message");
    return { ok: true, message: this.once(opened) };
  }

  private steers({ kind }: Asked, payloads: unknown): { ok: true; message: unknown }[] {
    demand((kind === "call" || kind === "afterStop") && Array.isArray(payloads) && payloads.length > 0, WHAT);
    return payloads.map((payload) => this.steer(payload));
  }

  private delivered(stored: unknown, open: (envelope: Delivered<Stored>) => Carried<unknown>): Delivered<unknown> {
    const { sender, role, cause, payload } = Object(stored) as Delivered<Stored>;
    demand([sender, role, cause].every(isLabel), WHAT);
    const { payload: opened, refs } = open({ sender, role, cause, payload: Object(payload), refs: [] });
    return { payload: opened, sender, cause, refs, role };
  }

  private answer(stored: unknown, step: number | undefined): Delivered<unknown> {
    demand(step !== undefined, WHAT);
    const task = taskOf(this.reader.id, step);
    return this.delivered(stored, ({ payload, sender, role }) => openAnswer(this.seal, payload, task, sender, role));
  }

  private message({ kind, of, step }: Asked, stored: unknown): Delivered<unknown> {
    const { id } = this.reader;
    return this.delivered(stored, ({ payload, sender, role }) => {
      if (sender === CLIENT && kind === "receive") return { payload: this.steer(payload), refs: [] };
      const message = openMessage(this.seal, payload, sender, role);
      const [to, answers] = message.place.slice(4);
      const isOwn =
        kind === "send"
          ? sender === of && to === id && answers === step
          : answers === null && (to === id || /^@(all$|topic:)/.test(String(to)));
      demand(isOwn, "A stored message");
      this.once(message);
      return message;
    });
  }

  private event({ of }: Asked, stored: unknown): unknown {
    const opened = this.seal.keys.open<{ payload?: unknown }>(CLIENT_SCOPE, (Object(stored) as Box).$, ["emit", of]);
    demand(this.reader.runs.includes(String(opened.place[2])), "A stored event");
    return this.once(opened).payload;
  }

  private callback({ step }: Asked, stored: unknown): string {
    const [runId = "", token] = String(stored).split(" ");
    demand(this.reader.runs.includes(runId), WHAT);
    const { base, tail } = this.seal.open<{ base: string; tail: string }>(
      { $: token },
      "callback",
      this.reader.id,
      step,
    ).value;
    return base + runId + tail;
  }

  private entry({ of = "" }: Asked, stored: unknown, kind?: string): BoardEntry | undefined {
    return stored === undefined ? undefined : openEntry(this.seal, of, stored as BoardEntry, kind, this.versions);
  }

  private board(ask: Asked, stored: unknown): unknown {
    const { kind, entry, entries, current, ...figures } = Object(stored);
    demand(isFigures(figures) && (kind === undefined || /^[a-z]{1,12}$/.test(kind)), WHAT);
    const all = Array.isArray(entries) ? entries.map((one) => this.entry(ask, one)) : undefined;
    const brief = current && Object(current).value === undefined ? "document" : undefined;
    return defined({
      ...figures,
      kind,
      entry: this.entry(ask, entry, kind),
      entries: all,
      current: this.entry(ask, current, brief),
    });
  }

  private value(ask: Asked, stored: unknown): unknown {
    const { seal, reader } = this;
    switch (ask.kind) {
      case "value":
        return seal.open(stored, "value", reader.id, ask.step, ask.asked).value;
      case "spawn":
        if (ask.awaits) return this.answer(stored, ask.step);
        demand(isIdOf(stored, ask.role, ask.of), WHAT);
        this.children.set(stored as string, ask.step);
        return stored;
      case "join":
        return this.answer(stored, this.children.get(ask.of));
      case "send":
        return ask.awaits ? this.message(ask, stored) : undefined;
      case "receive":
        return this.message(ask, stored);
      case "waitFor":
        return this.event(ask, stored);
      case "callback":
        return this.callback(ask, stored);
      case "decision":
        return this.delivered(
          stored,
          ({ payload }) => seal.open<Carried<unknown>>(payload, "ruling", reader.id, ask.step).value,
        );
      case "approval": {
        const decision = openDecision(seal, stored, false);
        demand(decision.place.length === 0 || this.isFor(ask, decision), "A stored decision");
        return decision.value;
      }
      case "read":
      case "watch":
      case "history":
      case "write":
      case "lock":
        return this.board(ask, stored);
      case "standing":
        demand(isStanding(stored), WHAT);
        return stored;
      case "now":
      case "budget":
      case "publish":
      case "unlock":
        demand(isFigures(stored), WHAT);
        return stored;
      default:
        demand(ask.kind !== "handoff", WHAT);
        return undefined;
    }
  }
}

/** It holds only figures and the names of roles. */
function isStanding(value: unknown): value is Standing | undefined {
  if (typeof value !== "object" || value === null) return typeof value !== "string" || /^[\w-]{1,64}$/.test(value);
  return Object.entries(value).every(([name, field]) => isStanding(name) && isStanding(field));
}
