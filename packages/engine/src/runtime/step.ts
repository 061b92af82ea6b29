import {
  type Amounts,
  BudgetExhaustedError,
  digest,
  messageOf,
  PurserError,
  type Tool,
  toUserUnit,
} from "@purser/core";
import { startOf } from "@purser/core/text";
import type { Capability, Outcome, StepError, StepRequest } from "@purser/store/agent/steps";
import type { Grant, Report, Try } from "@purser/store/agent/turns";

export type Terms = Omit<Try, "step" | "call">;

export interface WorkReport extends Report {
  /** The call has been given up on, but is still running and may yet say what happened. */
  late?: Promise<Report>;
}

/** What a try has to say on its way. */
export interface Reporter {
  /** The next piece of a model's text, and of its reasoning. */
  say(text: string): void;
  think(text: string): void;
  emit(event: { type: string } & Record<string, unknown>): void;
  /** What it has cost so far. */
  spend(cost: Amounts): void;
}

/** The reason that a call is aborted with when another worker may have its instance. */
export const LEASE_LOST = new DOMException("This worker has lost its turn.", "AbortError");

/** The part of a step that this process performs. Neither function may throw: a failure is an outcome. */
export interface Work {
  /** What to hold for one try. */
  terms(): Terms | Promise<Terms>;
  perform(signal: AbortSignal, reporter: Reporter, grant?: Grant): Promise<WorkReport>;
}

export interface Naming {
  /** A hash of its `generate`'s name. */
  name?: string;
  /** An earlier `generate` of this instance had that name. */
  isRepeat?: true;
  /** It is a round of a fork's own loop, whose instructions are among its messages. */
  isOfFork?: true;
}

/** Something that a handler asks for. */
export interface Question {
  /** Names it in messages, such as `call search`. */
  label: string;
  /** With the label, what a replay must ask again for the recorded outcome to be its answer. */
  fingerprint?: unknown;
  /** For a model's call: what else a replay may know it by. */
  naming?: Naming;
  request: StepRequest;
  work?: Work;
  /** Fetches what a good outcome only points to, live and in replay. It must give the same each time. */
  load?(value: unknown): Promise<unknown>;
  /** The tool that it calls, or asks approval for. */
  tool?: Pick<Tool, "name" | "effect">;
  /** It touches only the fleet's own store, so a replay of the run does it again. */
  isInternal?: boolean;
  /** It has no effect, so a replay of the run does it if the original did not. */
  isFree?: boolean;
}

export interface Step extends Pick<Question, "label" | "work" | "load" | "naming"> {
  number: number;
  hash: string;
  capability?: Capability;
  isUnsafe: boolean;
  /** The question to be instead, if the journal has one with this other label. */
  otherwise?(label: string): Omit<Step, "number" | "settle">;
  settle(outcome: Outcome): void;
}

export function hashOf(fingerprint: unknown): string {
  return fingerprint === undefined ? "" : digest(fingerprint).slice(0, 16);
}

/** The JSON of an outcome, from a value that is JSON already. */
export function succeeded(value: string | undefined, isRepeat = false, shown?: string): string {
  const fields = [
    value !== undefined && `"value":${value}`,
    shown && `"shown":${shown}`,
    isRepeat && '"isRepeat":true',
  ];
  return `{${fields.filter(Boolean).join(",")}}`;
}

const MAX_MESSAGE_LENGTH = 4_000;

/** An error can quote a whole response body. */
export function shorten(message: string): string {
  return message.length <= MAX_MESSAGE_LENGTH ? message : `${startOf(message, MAX_MESSAGE_LENGTH)}… (cut)`;
}

export function failed(error: StepError): string {
  return JSON.stringify({ error: { ...error, message: shorten(error.message) } });
}

/** The terms of a try that is not to be made. Redis gives the refusal, so that it is journalled. */
export function refused(error: StepError): Terms {
  return { need: {}, refusal: JSON.stringify({ ...error, message: shorten(error.message) }) };
}

export function errorOf(
  label: string,
  { code, message, stopReason, cycle, dimension, need, left, cap, partial }: StepError,
): PurserError {
  if (!dimension) return new PurserError(code, message, { stopReason, cycle, partial });
  const inUnits = (amount = 0): number => toUserUnit(dimension, amount);
  return new BudgetExhaustedError(`"${label}"`, { dimension, need: inUnits(need), left: inUnits(left), cap }, partial);
}

/** A handler may await a `ctx` call late, or never, as with a race's loser. Its rejection must not end the process. */
export function handled<Value>(promise: Promise<Value>): Promise<Value> {
  promise.catch(() => {});
  return promise;
}

export function allHandled<Calls extends object>(calls: Calls): Calls {
  const wrap = ([name, call]: [string, (...args: unknown[]) => Promise<unknown>]): [string, unknown] => [
    name,
    (...args: unknown[]) => handled(call(...args)),
  ];
  return Object.fromEntries(Object.entries(calls).map(wrap)) as Calls;
}

export function stepErrorOf(error: unknown, code: string): StepError {
  if (!(error instanceof PurserError)) return { code, message: messageOf(error) };
  return { code: error.code, message: error.message, stopReason: error.stopReason };
}
