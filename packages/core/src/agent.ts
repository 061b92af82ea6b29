import { z } from "zod";
import { type ArbitrateOptions, arbiterSchema } from "./claims.js";
import type { Context } from "./context.js";
import { agentReferenceSchema, type DelegateOptions, delegateOptionsSchema } from "./contract.js";
import type { RunContext } from "./register.js";
import { requireJson } from "./schemas/describe.js";
import { type ModelSettings, settingsShape } from "./settings.js";
import { type Tool, toolReferenceSchema } from "./tool.js";
import { functionSchema, nameSchema, parse, zodSchema } from "./validate.js";

/** An agent, or its role where definitions form a cycle. */
export type AgentReference = Agent | string;

// A method's parameters are compared both ways, which lets agents with different inputs share a list.
type Instructions<Input> = {
  render(input: Input, run: { context: RunContext; tenant: string | undefined }): string | PromiseLike<string>;
}["render"];

interface AgentSettings<Role extends string, Input> extends ModelSettings {
  role: Role;
  /** What a model is told about this agent when it may delegate or hand off to it. Default: none. */
  description?: string;
  /** The name of one of the fleet's models. It drives an agent that has no `run`, and is the default for `generate`. Default: none. */
  model?: string;
  /** The system prompt of a model-driven agent. A promise is awaited once, and its text journalled. Default: none. */
  instructions?: string | Instructions<Input>;
  /** Default: none. */
  tools?: readonly Tool[];
  /** Agents that it may start. A delegate answers its caller. Default: none. */
  delegates?: readonly AgentReference[];
  /** Agents that may take over from it. Their answer must also satisfy this agent's `output`. Default: none. */
  handoffs?: readonly AgentReference[];
  /**
   * By role: the options that it delegates with, unless a call says otherwise. A model's delegations get these.
   * Default: none.
   */
  contracts?: Record<string, DelegateOptions>;
  /**
   * Its delegates return claims. Its model then puts a task to all of them at once, and sees only the verdict.
   * Default: false.
   */
  arbiter?: boolean | ArbitrateOptions<string>;
  /** Its model may continue a delegate that has answered, in place of starting a new one. Default: false. */
  followUps?: boolean;
  /** The roles that it may send messages to. Default: all. It may always reply. */
  recipients?: readonly AgentReference[];
  /** The prefixes of the board keys that it may read, and write. Default: all. It may read what it may write. */
  board?: { read?: readonly string[]; write?: readonly string[] };
  /** The fraction of its budget that its descendants must leave unspent. Default: 0. */
  reserve?: number;
  /** Turns at once in each worker process. Default: 64. An instance that is only waiting takes none. */
  concurrency?: number;
  /** In a deadlock, the wait of the agent with the lowest priority is the one that fails. Default: 0. */
  priority?: number;
  /** Model rounds over all of an instance's tool loops. Default: the fleet's `limits.rounds`. */
  maxRounds?: number;
}

export interface Agent<Input = unknown, Output = unknown, Role extends string = string, Named = unknown>
  extends AgentSettings<Role, never> {
  readonly kind: "agent";
  /** Only a type: the agents that it names, so that a client knows their roles. */
  readonly "~named"?: Named;
  input?: z.ZodType<unknown, Input>;
  output?: z.ZodType<Output>;
  tools: readonly Tool[];
  delegates: readonly AgentReference[];
  handoffs: readonly AgentReference[];
  reserve: number;
  concurrency: number;
  priority: number;
  run?(ctx: Context, input: never): unknown;
}

/** An agent that coordinates others in a fixed topology. A fleet that lists it has its members too. */
export interface Team<Input = unknown, Output = unknown, Role extends string = string, Named = unknown>
  extends Agent<Input, Output, Role, Named> {
  /** The most instances that one task can start, itself included, and the model calls that they make at one a task. */
  readonly estimate: { agents: number; calls: number };
}

/** One whose role is any string is left out, or a client would accept every role and check no input. */
type Typed<Named> = Named extends Agent ? (string extends Named["role"] ? never : Named) : never;
type WithDescendants<Named> = Named extends Agent ? Named | BroughtBy<Named> : never;

/** The agents that come into a fleet with this one, as far as types can tell. */
export type BroughtBy<Given> = Given extends { readonly "~named"?: infer Named }
  ? WithDescendants<Typed<Named>>
  : never;

/** It accepts any list, since nothing is inferred for a caller that gives the first type arguments itself. */
type Inferring<Item> = readonly Item[] | readonly unknown[];

/** Each list has a type of its own, as TypeScript does not join what it infers from several. */
interface Naming<Delegate, Handoff, Recipient> {
  delegates?: Inferring<Delegate>;
  handoffs?: Inferring<Handoff>;
  recipients?: Inferring<Recipient>;
}

type Handler<Input, Output> = (ctx: Context, input: Input) => Output | PromiseLike<Output>;

const isAgent = (value: unknown): boolean => (value as Partial<Agent> | undefined)?.kind === "agent";
export const agentSchema = z.custom<Agent>(isAgent, { error: "expected the result of defineAgent" });
const referencesSchema = z.array(agentReferenceSchema);

const optionsSchema = z
  .strictObject({
    kind: z.literal("agent").optional(),
    role: nameSchema,
    description: z.string().optional(),
    input: zodSchema.optional(),
    output: zodSchema.optional(),
    model: z.string({ error: "expected the name of one of the fleet's models" }).optional(),
    instructions: z.string().or(functionSchema).optional(),
    tools: z.array(toolReferenceSchema).default([]),
    delegates: referencesSchema.default([]),
    handoffs: referencesSchema.default([]),
    contracts: z.record(z.string(), delegateOptionsSchema).optional(),
    arbiter: z.boolean().or(arbiterSchema).optional(),
    followUps: z.boolean().optional(),
    recipients: referencesSchema.optional(),
    board: z.strictObject({ read: z.array(z.string()).optional(), write: z.array(z.string()).optional() }).optional(),
    reserve: z.number().min(0).max(1).default(0),
    concurrency: z.int().positive().default(64),
    priority: z.int().default(0),
    maxRounds: z.int().positive().optional(),
    run: functionSchema.optional(),
    ...settingsShape,
  })
  .refine(({ run, model }) => run !== undefined || model !== undefined, {
    error: "it needs a `run` function, or a `model` to drive it",
  });

/** With `run`, code drives the agent. Without it, its `model` does, and sees each delegate and handoff as a tool. */
export function defineAgent<
  Role extends string,
  Output extends z.ZodType,
  Input extends z.ZodType = z.ZodUnknown,
  Delegate = never,
  Handoff = never,
  Recipient = never,
>(
  options: AgentSettings<Role, z.output<Input>> &
    Naming<Delegate, Handoff, Recipient> & {
      /** Default: unchecked. */
      input?: Input;
      output: Output;
      run?: Handler<z.output<Input>, z.input<Output>>;
    },
): Agent<z.input<Input>, z.output<Output>, NoInfer<Role>, Typed<Delegate> | Typed<Handoff> | Typed<Recipient>>;
export function defineAgent<
  Role extends string,
  Output = string,
  Input extends z.ZodType = z.ZodUnknown,
  Delegate = never,
  Handoff = never,
  Recipient = never,
>(
  options: AgentSettings<Role, z.output<Input>> &
    Naming<Delegate, Handoff, Recipient> & {
      /** Default: unchecked. */
      input?: Input;
      /** Default: unchecked; a model answers in text. */
      output?: undefined;
      run?: Handler<z.output<Input>, Output>;
    },
): Agent<z.input<Input>, Output, NoInfer<Role>, Typed<Delegate> | Typed<Handoff> | Typed<Recipient>>;
export function defineAgent(options: { role: string }): Agent {
  const checked = parse(optionsSchema, options, "invalid_definition", `Agent "${options?.role}"`);
  requireJson(checked.input, "input", `The input of "${checked.role}"`);
  requireJson(checked.output, "output", `The output of "${checked.role}"`);
  if (!checked.run) requireJson(checked.output, "input", `The output of "${checked.role}"`);
  return { ...checked, kind: "agent" } as Agent;
}

export function roleOf(reference: AgentReference): string {
  return typeof reference === "string" ? reference : reference?.role;
}
