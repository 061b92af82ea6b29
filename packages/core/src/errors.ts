/** Why a run, or one agent in it, ended. Later releases may add reasons. */
export type StopReason =
  | "done"
  | "failed"
  | "budget_exhausted"
  | "deadline"
  | "deadlock"
  | "message_loop"
  | "no_progress"
  | "limit_reached"
  | "rejected"
  | "cancelled"
  | "killed";

export type FailureReason = Exclude<StopReason, "done">;

export interface ErrorInfo {
  code: string;
  message: string;
  /** For `budget_exhausted`: which limit refused, what was asked of it and what it had. */
  dimension?: "tokens" | "usd" | "toolCalls";
  need?: number;
  left?: number;
  /** Set if that limit was a cap across runs. */
  cap?: `${"fleet" | "tenant"}_${"day" | "month"}`;
}

/** How an agent ended, if not well. */
export interface Failure {
  stopReason: FailureReason;
  error: ErrorInfo;
  /** The agent where the trouble began. */
  stoppedAgent?: string;
  /** The last value given to `ctx.partial`, or the text of the reply that was cut off or refused. */
  partial?: unknown;
  /** For `deadlock` and `message_loop`: the agents involved, in order, with the first repeated at the end. */
  cycle?: string[];
  /** An unsafe tool that it, or a descendant, was calling when it ended. That call may have had its effect. */
  interrupted?: string;
}

interface PurserErrorOptions {
  stopReason?: FailureReason;
  cycle?: string[];
  cause?: unknown;
  partial?: unknown;
}

/** Every error that Purser throws. Match on `code`; the message is for people and may change. */
export class PurserError extends Error {
  override readonly name: string = "PurserError";
  readonly code: string;
  /** What an agent that leaves this error uncaught ends with; `failed` if absent. */
  readonly stopReason: FailureReason | undefined;
  readonly cycle: string[] | undefined;
  /** What there is of the work: the text of a reply that was cut off or refused, or a child's partial result. */
  readonly partial: unknown;

  constructor(code: string, message: string, { stopReason, cycle, cause, partial }: PurserErrorOptions = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.stopReason = stopReason;
    this.cycle = cycle;
    this.partial = partial;
  }
}

/** A child ended badly. Its fields are those of a run's result: `error` is what stopped it. */
export class AgentFailedError extends PurserError {
  override readonly name: string = "AgentFailedError";
  declare readonly stopReason: FailureReason;
  readonly agent: string;
  readonly stoppedAgent: string;
  readonly error: ErrorInfo;
  readonly interrupted: string | undefined;

  constructor(agent: string, { stopReason, error, stoppedAgent, partial, cycle, interrupted }: Failure) {
    super("agent_failed", `Agent "${agent}" ended with ${stopReason}: ${error.message}`, {
      stopReason,
      cycle,
      partial,
    });
    this.agent = agent;
    this.stoppedAgent = stoppedAgent ?? agent;
    this.error = error;
    this.interrupted = interrupted;
  }
}

type Shortfall = Required<Pick<ErrorInfo, "dimension" | "need" | "left">> & Pick<ErrorInfo, "cap">;

/** What is left of such a cap tells of other tenants' spending, so it stays out of a run's record. */
function isShared(cap: Shortfall["cap"]): boolean {
  return cap?.startsWith("fleet") ?? false;
}

function describeShortfall(action: string, { dimension, need, left, cap }: Shortfall): string {
  const problem = `cannot cover ${action}: need ${need}${isShared(cap) ? "" : `, left ${left}`}.`;
  if (!cap) return `The ${dimension} budget ${problem} Raise the budget or ask for less.`;
  const [owner, period] = cap.split("_");
  return `The ${owner}'s ${dimension} cap for this ${period} ${problem} Raise it in \`caps\`, or wait for the next ${period} (UTC).`;
}

/** A hold, carve or charge did not fit. `need` and `left` are in the dimension's own unit: dollars for `usd`. */
export class BudgetExhaustedError extends PurserError {
  override readonly name: string = "BudgetExhaustedError";
  readonly dimension: Shortfall["dimension"];
  readonly need: number;
  readonly left: number;
  readonly cap: Shortfall["cap"];

  constructor(action: string, shortfall: Shortfall, partial?: unknown) {
    super("budget_exhausted", describeShortfall(action, shortfall), { stopReason: "budget_exhausted", partial });
    const { dimension, need, left, cap } = shortfall;
    this.cap = cap;
    this.dimension = dimension;
    this.need = need;
    this.left = left;
  }
}

/** Throw it from an `unsafe` tool that may have had its effect. A person is then asked what came of the call. */
export class UnknownOutcomeError extends PurserError {
  override readonly name: string = "UnknownOutcomeError";

  constructor(message: string, options?: { cause?: unknown }) {
    super("unknown_outcome", message, options);
  }
}

// A fleet's module may load a copy of this package other than its worker's, and `instanceof` must hold across the two.
for (const [name, type] of Object.entries({
  PurserError,
  AgentFailedError,
  BudgetExhaustedError,
  UnknownOutcomeError,
})) {
  const brand = Symbol.for(`purser.${name}`);
  Object.defineProperty(type.prototype, brand, { value: true });
  Object.defineProperty(type, Symbol.hasInstance, {
    value(this: typeof PurserError, value: object): boolean {
      return this === type ? brand in Object(value) : Object.prototype.isPrototypeOf.call(this.prototype, value);
    },
  });
}

/** Whether another go could repeat an effect that nobody knows the outcome of. */
export function isUnknownOutcome(error: unknown): boolean {
  if (error instanceof AgentFailedError) return error.error.code === "unknown_outcome" || Boolean(error.interrupted);
  return error instanceof PurserError && error.code === "unknown_outcome";
}

/** The text of the reply that an error is about, if that was cut off or refused. */
export function unfinishedTextOf(error: unknown): string | undefined {
  const isOwn = error instanceof PurserError && !(error instanceof AgentFailedError);
  return isOwn && typeof error.partial === "string" ? error.partial : undefined;
}

export function messageOf(error: unknown): string {
  try {
    return String(typeof error === "object" && error !== null && "message" in error ? error.message : error);
  } catch {
    return "Something with no text was thrown.";
  }
}

/** What an uncaught error makes of the agent that threw it. A child's failure passes up unchanged. */
export function failureOf(error: unknown): Failure {
  if (error instanceof AgentFailedError) {
    const { stopReason, stoppedAgent, partial, cycle } = error;
    return { stopReason, error: error.error, stoppedAgent, partial, cycle };
  }
  if (error instanceof BudgetExhaustedError) {
    const { code, message, dimension, need, left, cap, partial } = error;
    return {
      stopReason: "budget_exhausted",
      error: { code, message, dimension, need, left: isShared(cap) ? undefined : left, cap },
      partial,
    };
  }
  if (error instanceof PurserError) {
    const { code, message, stopReason = "failed", cycle, partial } = error;
    return { stopReason, error: { code, message }, cycle, partial };
  }
  return { stopReason: "failed", error: { code: "handler_failed", message: messageOf(error) } };
}
