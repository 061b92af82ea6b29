import type { Rounds } from "@purser/agents";
import {
  type Agent,
  backoffMs,
  type Context,
  type FilePart,
  type Fleet,
  type RunEvent,
  type StoredMessage,
} from "@purser/core";
import type { OrderPayload, Outcome, StepRequest } from "@purser/store/agent/steps";
import type { Instance } from "@purser/store/agent/turns";
import type { ArtifactStore } from "@purser/store/run/artifacts";
import type { Files } from "@purser/store/run/files";
import type { AgentRecord } from "@purser/store/run/runs";
import type { Page } from "@purser/store/run/streams";
import type { Conversations } from "../handler/conversations.js";
import type { Provenance } from "../handler/provenance.js";
import type { RequestRecorder } from "../model/record/recorder.js";
import type { SdkState } from "../sdk/state.js";
import type { Operations } from "../tools/operations.js";
import type { Execution } from "./execution.js";
import { handled, type Question } from "./step.js";

/** What every `ctx` call works with. */
export interface Scope {
  fleet: Fleet;
  agent: Agent;
  instance: Instance;
  /** Its run's id or, if that goes on from an earlier run, the id of the first. Keys and handlers go by this one. */
  firstRunId: string;
  /** For a successor's first agent: what a person must agree to before it begins. */
  goOnQuestion?: string;
  execution: Execution;
  /** Set before its handler begins. */
  ctx?: Context;
  operations: Operations;
  provenance: Provenance;
  conversations: Conversations;
  requests: RequestRecorder;
  /** Its tool loops share these. */
  rounds: Rounds;
  sdk: SdkState;
  /** Not journalled. */
  artifacts: ArtifactStore;
  files: Files;
  /** What it was given, with each file's data, and whether a model had the task before it. */
  task: { input: unknown; files: FilePart[]; wasDiscussed: boolean };
  /** A hash of what its `input` schema made of its input, if that schema transforms. */
  parsedHash?: string;
  /** Reads of its run. They are not journalled. */
  run: {
    agents(): Promise<AgentRecord[]>;
    firstOrder(): Promise<OrderPayload>;
    events(after: string): Promise<Page<RunEvent>>;
  };
  publicUrl: string | undefined;
  /** Its journal was begun in format 1. */
  isFormat1: boolean;
  /** What the run's thread had before it. `earlier` is filled only for an agent that answers the client. */
  thread: { earlier: StoredMessage[]; load(): Promise<StoredMessage[]> };
}

/** Some of a context's methods, each with the scope as its first argument. */
export type Calls = {
  [Name in keyof Context]?: Context[Name] extends (...args: infer Args) => infer Result
    ? (scope: Scope, ...args: Args) => Result
    : never;
};

/** Publishes an event, once. */
export function announce(
  { execution }: Scope,
  event: { type: string } & Record<string, unknown>,
  ofCall?: Extract<StepRequest, { kind: "event" }>["ofCall"],
): void {
  handled(execution.ask({ label: event.type, request: { kind: "event", value: JSON.stringify(event), ofCall } }));
}

/**
 * Journals what a setting says after a failure, so that a deploy may change the setting. A replay of the run asks anew.
 * Format 1 has no such step, and even an await in its place could change the order of its branches' steps.
 */
export function decided({ execution }: Scope, label: string, now: boolean): Promise<boolean> {
  return execution.ask({ label, request: { kind: "value", value: String(now) }, isInternal: true });
}

/** Each attempt is a step of its own, and so is the pause between two, which therefore holds no worker. `first` is the first's outcome, if it has been made. */
export async function attemptWithRetries(
  scope: Scope,
  attempts: number,
  question: Question,
  first?: Outcome,
): Promise<Outcome> {
  const { execution, isFormat1 } = scope;
  for (let attempt = 1; ; attempt++) {
    const outcome = (attempt === 1 && first) || (await execution.attempt(question));
    if (!outcome.error?.retryable) return outcome;
    if (!(isFormat1 ? attempt < attempts : await decided(scope, "retry", attempt < attempts))) return outcome;
    await execution.ask({
      label: "backoff",
      request: { kind: "sleep", ms: backoffMs(attempt, Math.random()), ofReply: true },
    });
  }
}
