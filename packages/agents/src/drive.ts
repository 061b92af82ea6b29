import {
  type Agent,
  backgroundRolesOf,
  type Context,
  checkersOf,
  type FilePart,
  type Fleet,
  findAgent,
  isDenied,
  type Message,
  type ProviderToolSpec,
  splitFiles,
  type Tool,
} from "@purser/core";
import { type Action, type Checker, delegateAction, handoffAction, type ModelsCall, toolAction } from "./actions.js";
import { afterBackground, backgroundActions, backgroundOf } from "./background.js";
import { backgroundDelegate } from "./background-delegates.js";
import type { AccompaniedTool } from "./companions.js";
import { continuableActions } from "./follow-ups.js";
import { escapeNotices } from "./notices.js";
import { panelAction } from "./panel.js";
import { COORDINATOR_RULES, type Instructions, paragraphs } from "./prompts.js";
import { readerAction } from "./spill.js";

/** The reader is offered from the first call: a list of tools that changed would miss a provider's cache. */
const withReader = (ctx: Context, actions: Action[]): Action[] =>
  actions.length > 0 ? [...actions, readerAction(ctx)] : [];

const ownTools = (ctx: Context, call: ModelsCall, fleet: Fleet, tools: readonly AccompaniedTool[]): Action[] =>
  tools.flatMap((tool) =>
    tool.provider ? [] : { ...toolAction(call, fleet, tool), companion: tool.companion?.(ctx) },
  );

/** Adds the means to wait for background work and to stop it, if one of the actions can start some. */
function withBackground(ctx: Context, actions: Action[], hasDelegates = false): Action[] {
  const isNeeded = hasDelegates || actions.some(({ companion }) => companion && companion === backgroundOf(ctx));
  return isNeeded ? [...actions, ...backgroundActions(backgroundOf(ctx))] : actions;
}

export function toolActions(ctx: Context, fleet: Fleet, tools: readonly Tool[], call: ModelsCall): Action[] {
  return withReader(ctx, withBackground(ctx, ownTools(ctx, call, fleet, tools)));
}

/** Those of the tools that a model's provider runs. */
export function providerTools(fleet: Fleet, tools: readonly Tool[]): ProviderToolSpec[] {
  return tools.flatMap(({ name, provider }) => (provider && !isDenied(fleet, name) ? provider : []));
}

function delegateActions(ctx: Context, agent: Agent, workers: Agent[]): Action[] {
  if (agent.arbiter) return [panelAction(ctx, agent, workers)];
  const inBackground = backgroundRolesOf(agent);
  return agent.followUps
    ? continuableActions(ctx, workers, inBackground)
    : workers.map((worker) => (inBackground.includes(worker.role) ? backgroundDelegate : delegateAction)(ctx, worker));
}

/** All that the model of an agent with no `run` may call. */
export function agentActions(ctx: Context, fleet: Fleet, agent: Agent, check: Checker, call: ModelsCall): Action[] {
  const find = (reference: Agent | string): Agent => findAgent(fleet, reference, `Agent "${agent.role}"`);
  const checkers = checkersOf(agent);
  const workers = agent.delegates.map(find).filter(({ role }) => !checkers.includes(role));
  const tools = ownTools(ctx, call, fleet, agent.tools);
  const starts = [...tools, ...delegateActions(ctx, agent, workers)];
  const actions = withReader(ctx, withBackground(ctx, starts, !agent.arbiter && backgroundRolesOf(agent).length > 0));
  const handoffs = agent.handoffs.map((reference) => handoffAction(find(reference), check));
  const background = actions.some(({ companion }) => companion === backgroundOf(ctx)) && backgroundOf(ctx);
  return [...actions, ...handoffs.map((handoff) => (background ? afterBackground(background, handoff) : handoff))];
}

/** `written` is what the agent's `instructions` gave for this task, if they are a function. */
export function agentInstructions({ instructions, delegates }: Agent, written: string | undefined): Instructions {
  const rules = delegates.length > 0 ? COORDINATOR_RULES : undefined;
  return typeof instructions === "function"
    ? { fixed: rules, varying: written }
    : { fixed: paragraphs(instructions, rules) };
}

/** A task as a message: its input as text, and as files those that come with it or stand in it. */
export function taskMessage(input: unknown, attached: readonly FilePart[], isFormat1: boolean): Message | undefined {
  const { rest, files } = isFormat1 ? { rest: input, files: [] } : splitFiles(input);
  const given = typeof rest === "string" ? rest : (JSON.stringify(rest) ?? "");
  const text = isFormat1 ? given : escapeNotices(given);
  if (files.length + attached.length === 0) return text === "" ? undefined : { role: "user", content: text };
  return { role: "user", content: [...files, ...attached, ...(text === "" ? [] : [{ type: "text" as const, text }])] };
}

/** What gives a model its task, after the conversation that it has inherited. */
export function openingOf({ feedback }: Context, task: Message | undefined, inherited: readonly Message[]): Message[] {
  const nudge = (inherited.at(-1)?.role ?? "assistant") === "assistant" && "Begin.";
  const texts = [
    !task && nudge,
    feedback && `An earlier try at this task was not accepted. ${escapeNotices(feedback)}`,
  ];
  return [
    ...(task ? [task] : []),
    ...texts.flatMap((content): Message[] => (content ? [{ role: "user", content }] : [])),
  ];
}
