import { type Agent, type Context, checkersOf, type Fleet, findAgent, type Message, type Tool } from "@purser/core";
import { type Action, delegateAction, handoffAction, toolAction } from "./actions.js";
import { continuableActions } from "./follow-ups.js";
import { panelAction } from "./panel.js";
import { COORDINATOR_RULES, type Instructions, paragraphs } from "./prompts.js";
import { readerAction } from "./spill.js";

/** The reader is offered from the first call: a list of tools that changed would miss a provider's cache. */
const withReader = (ctx: Context, actions: Action[]): Action[] =>
  actions.length > 0 ? [...actions, readerAction(ctx)] : [];

export function toolActions(ctx: Context, fleet: Fleet, tools: readonly Tool[]): Action[] {
  return withReader(
    ctx,
    tools.map((tool) => toolAction(ctx, fleet, tool)),
  );
}

function delegateActions(ctx: Context, agent: Agent, workers: Agent[]): Action[] {
  if (agent.arbiter) return [panelAction(ctx, agent, workers)];
  return agent.followUps ? continuableActions(ctx, workers) : workers.map((worker) => delegateAction(ctx, worker));
}

/** All that the model of an agent with no `run` may call. */
export function agentActions(ctx: Context, fleet: Fleet, agent: Agent): Action[] {
  const find = (reference: Agent | string): Agent => findAgent(fleet, reference, `Agent "${agent.role}"`);
  const checkers = checkersOf(agent);
  const workers = agent.delegates.map(find).filter(({ role }) => !checkers.includes(role));
  const tools = agent.tools.map((tool) => toolAction(ctx, fleet, tool));
  return [
    ...withReader(ctx, [...tools, ...delegateActions(ctx, agent, workers)]),
    ...agent.handoffs.map((reference) => handoffAction(find(reference))),
  ];
}

export function agentInstructions(
  { context, tenant }: Context,
  { instructions, delegates }: Agent,
  input: unknown,
): Instructions {
  const rules = delegates.length > 0 ? COORDINATOR_RULES : undefined;
  if (typeof instructions !== "function") return { fixed: paragraphs(instructions, rules) };
  return { fixed: rules, varying: instructions(input as never, { context, tenant }) };
}

/** What gives a model its task, after the conversation that it has inherited. */
export function openingOf({ feedback }: Context, input: unknown, inherited: readonly Message[]): Message[] {
  const nudge = (inherited.at(-1)?.role ?? "assistant") === "assistant" ? "Begin." : undefined;
  const task = input === undefined || input === "" ? nudge : typeof input === "string" ? input : JSON.stringify(input);
  const texts = [task, feedback && `An earlier try at this task was not accepted. ${feedback}`];
  return texts.flatMap((content) => (content ? { role: "user", content } : []));
}
