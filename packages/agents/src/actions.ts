import {
  type Agent,
  type Asked,
  type Context,
  type Eventually,
  type Fleet,
  handoffToolName,
  isDenied,
  type JsonSchema,
  parse,
  type Tool,
  type ToolSpec,
} from "@purser/core";
import { z } from "zod";
import type { Companion } from "./companions.js";
import { type Shape, shapeOf } from "./shape.js";

export interface Takeover {
  agent: Agent;
  input: unknown;
}

/** Parses a value by each schema, or throws `code`. If a schema is async, what it finds is journalled. */
export type Checker = (
  schemas: readonly z.ZodType[],
  value: unknown,
  code: string,
  subject: string,
) => Eventually<unknown>;

/** Something that a model may call: a tool, a delegate or a handoff. */
export interface Action {
  spec: ToolSpec;
  /** Repeating it is expected. */
  polling?: boolean;
  /** It keeps its own results short. */
  isPaged?: boolean;
  /** The model is not told of it. It stays, since a journal may hold a call from before it was hidden. */
  isHidden?: boolean;
  companion?: Companion;
  /** `essence` is the result without what differs each time. */
  perform(args: unknown, asked: Asked): Promise<{ result: unknown; essence?: unknown; takeover?: Takeover }>;
}

export const specsOf = (actions: Action[]): ToolSpec[] =>
  actions.flatMap(({ spec, isHidden }) => (isHidden ? [] : spec));

const noArguments = z.object({});
const freeTask = z.object({ task: z.string().describe("The whole task: the agent sees nothing else.") });

/** `repeat` is set if the agent has made that call before, and repeats are not intended. */
export interface Called {
  result: unknown;
  /** What the tool has for a model in place of the result, if anything. */
  shown?: unknown;
  /** The arguments that it was made with, if the person who approved it changed them. */
  edited?: unknown;
  repeat?: keyof typeof REPEATS;
}

/** Calls a tool for a model. */
export type ModelsCall = (tool: Tool, args: unknown, asked: Asked) => Promise<Called>;

const REPEATS = {
  not_made:
    "This was done already, by an earlier call with the same arguments, so it was not done again. This is that call's result.",
  made_again:
    "This was done already, by an earlier call with the same arguments. This call counts as that one, and not as a second.",
};

const EDITED = "A person changed the arguments before approving this call. It was made with these, and not with yours.";

export function shownOf({ result = null, shown = result, edited, repeat }: Called): unknown {
  if (edited !== undefined)
    return { note: repeat ? `${REPEATS[repeat]} ${EDITED}` : EDITED, args: edited, result: shown };
  return repeat ? { note: REPEATS[repeat], result: shown } : shown;
}

export const inputShapeOf = (tool: Tool): Shape => shapeOf(tool.input ?? noArguments);

export function toolAction(call: ModelsCall, fleet: Fleet, tool: Tool): Action {
  const { schema, unwrap } = inputShapeOf(tool);
  return {
    spec: { name: tool.name, description: tool.description, inputSchema: schema },
    polling: tool.polling,
    isHidden: isDenied(fleet, tool.name),
    async perform(args, asked) {
      const called = await call(tool, unwrap(args), asked);
      return { result: shownOf(called), essence: called.result ?? null };
    },
  };
}

/** How a model gives an agent a task: as its input, or as text if it has no schema. */
export function taskFor({ input }: Agent): { schema: JsonSchema; read(args: unknown): unknown } {
  const { schema, unwrap } = shapeOf(input ?? freeTask);
  return { schema, read: input ? unwrap : (args) => parse(freeTask, args, "invalid_input", "The task").task };
}

export function delegateAction(ctx: Context, agent: Agent): Action {
  const { schema, read } = taskFor(agent);
  const description = agent.description ?? `Give a task to the ${agent.role} agent, and get its answer.`;
  return {
    spec: { name: agent.role, description, inputSchema: schema },
    perform: async (args) => ({ result: await ctx.delegate(agent, read(args)) }),
  };
}

export function handoffAction(agent: Agent, check: Checker): Action {
  const { schema, unwrap } = shapeOf(agent.input ?? noArguments);
  const description = `Hand this conversation to the ${agent.role} agent, for good. ${agent.description ?? ""}`.trim();
  return {
    spec: { name: handoffToolName(agent), description, inputSchema: schema },
    async perform(args) {
      const input = agent.input ? unwrap(args) : undefined;
      const checked = check(agent.input ? [agent.input] : [], input, "invalid_input", `The input of "${agent.role}"`);
      if (checked instanceof Promise) await checked;
      return { result: `Handed to ${agent.role}.`, takeover: { agent, input } };
    },
  };
}
