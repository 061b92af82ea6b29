// A leftover is work outside that an instance has begun, such as a remote task. An instance that is stopped runs no more
// code, so Redis keeps its last one, and gives it to any worker of its role once the instance has ended.
import type { Agent } from "./agent.js";

// Registered, since a fleet's module and its worker may have loaded different copies of this.
const LEAVES = Symbol.for("purser.leaves");
const TIDY = Symbol.for("purser.tidy");

/** Ends a leftover. It may be called twice, and is called again later if it throws. */
export type Tidy = (leftover: string) => Promise<void>;

/** Marks a tool's or a step's function. `read` names what is under way after each result, or gives "" for nothing. */
export function leaving<Args extends unknown[], Result>(
  read: (result: Result) => string,
  work: (...args: Args) => Promise<Result>,
): typeof work {
  return Object.assign(work, { [LEAVES]: read });
}

export function leftoverOf(work: object, result: unknown): string | undefined {
  return (work as { [LEAVES]?: (result: unknown) => string })[LEAVES]?.(result);
}

export function withTidy(agent: Agent, tidy: Tidy): Agent {
  return { ...agent, [TIDY]: tidy } as Agent;
}

export function tidyOf(agent: Agent): Tidy | undefined {
  return (agent as { [TIDY]?: Tidy })[TIDY];
}

const ENDED = "The agent has ended.";

/** The reason to abort a call with, when nobody will go on with what it began. */
export const agentEnded = (): DOMException => new DOMException(ENDED, "AbortError");

/** False for a kill switch, a timeout, a shutdown or a lost lease, which the agent outlives. */
export const hasAgentEnded = ({ reason }: AbortSignal): boolean => reason?.message === ENDED;
