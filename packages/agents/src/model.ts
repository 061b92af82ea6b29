import { type ModelReply, type ModelRequest, PurserError } from "@purser/core";
import type { Verdict } from "./answer.js";

/** Which messages a summary is to replace, and how much of them each call for it reads. */
export interface CompactionPlan {
  cut: number;
  charactersAtOnce: number;
  /** It was not journalled, and is carried out as it was in format 1. */
  isFormat1?: true;
}

export interface CallHints {
  /** How many of the first messages other agents are sending too. */
  shared?: number;
  /** It is the runtime's own call: its text is not for whoever is watching the run. */
  isQuiet?: boolean;
  /** The call may be turned back, unsent, if the context is nearly full and a compaction would help. */
  mayCompactFirst?: boolean;
  /** The client's messages are for this call: see steering.ts. */
  listens?: boolean;
  /** An answer would not be taken, so it does not end the time in which the client may write. */
  isProvisional?: boolean;
  /** The agent can do without it, so it gets one short try, and waits for no person, breaker or kill switch. */
  isOptional?: boolean;
  /** The call is not to be made. That is journalled, so a deploy may change the reason. */
  refusal?: PurserError;
  // These two decide, and so are called only while the call is being made. What they give is journalled with it.
  judge?(text: string): Promise<Verdict>;
  planCompaction?(contextTokens: number | undefined): CompactionPlan | undefined;
}

export interface Reply extends ModelReply {
  /** `paused` is to be continued. A reply that was journalled in format 1 has neither. */
  ending?: "whole" | "paused";
  verdict?: Verdict;
  /** With an answer: what the client sent while it was being written. */
  messages?: unknown[];
}

export interface LoopModel {
  /** One budgeted, journalled call, with its retries. It throws unless the reply is whole or paused. */
  call(request: Omit<ModelRequest, "maxOutputTokens">, hints: CallHints): Promise<Reply>;
  maxOutputTokens: number;
  /** As the model's entry states it. The catalogue's is not known here, since replay must not depend on it. */
  contextTokens?: number;
}

/** A call that listens was not made, since the client has sent these since its request was made up. */
export class Steered extends Error {
  constructor(readonly messages: unknown[]) {
    super("The client has sent a message.");
  }
}

/** A request does not fit its model's context window, or nearly does not. */
export class ContextOverflow extends PurserError {
  constructor(
    message: string,
    /** Null if no compaction would help. Absent in format 1. */
    readonly plan: CompactionPlan | null | undefined,
    /** The request was not sent. */
    readonly isEarly: boolean,
  ) {
    super("context_overflow", message);
  }
}
