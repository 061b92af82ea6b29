import { z } from "zod";
import { arbiterSchema } from "../run/claims.js";
import type { Context } from "../run/context.js";
import { agentReferenceSchema, backgroundRolesOf, contractSchema } from "../run/contract.js";
import { requireJson } from "../schemas/describe.js";
import { anySchema, type In, type Out, type Schema } from "../schemas/foreign.js";
import { functionSchema, nameSchema, parse } from "../values/validate.js";
import type { Agent, AgentSettings, Typed } from "./agent.js";
import { memoryAccessSchema, withMemoryTools } from "./memory-access.js";
import { reuseSchema } from "./reuse.js";
import { settingsShape } from "./settings.js";
import { toolReferenceSchema } from "./tool.js";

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
    input: anySchema.optional(),
    output: anySchema.optional(),
    model: z.string({ error: "expected the name of one of the fleet's models" }).optional(),
    instructions: z.string().or(functionSchema).optional(),
    tools: z.array(toolReferenceSchema).default([]),
    delegates: referencesSchema.default([]),
    handoffs: referencesSchema.default([]),
    contracts: z.record(z.string(), contractSchema).optional(),
    arbiter: z.boolean().or(arbiterSchema).optional(),
    followUps: z.boolean().optional(),
    recipients: referencesSchema.optional(),
    board: z.strictObject({ read: z.array(z.string()).optional(), write: z.array(z.string()).optional() }).optional(),
    memory: memoryAccessSchema.optional(),
    reuse: reuseSchema.optional(),
    reserve: z.number().min(0).max(1).default(0),
    concurrency: z.int().positive().default(64),
    priority: z.int().default(0),
    maxRounds: z.int().positive().optional(),
    run: functionSchema.optional(),
    ...settingsShape,
  })
  .refine(({ run, model }) => run !== undefined || model !== undefined, {
    error: "it needs a `run` function, or a `model` to drive it",
  })
  .refine((agent) => !(agent.run || agent.arbiter) || backgroundRolesOf(agent).length === 0, {
    path: ["contracts"],
    error: "`background` is for a model's own delegations, so not with `arbiter` or `run`; code can use ctx.spawn",
  });

/** With `run`, code drives the agent. Without it, its `model` does, and sees each delegate and handoff as a tool. */
export function defineAgent<
  Role extends string,
  Output extends Schema,
  Input extends Schema = z.ZodUnknown,
  Delegate = never,
  Handoff = never,
  Recipient = never,
>(
  options: AgentSettings<Role, Out<Input>, NoInfer<Out<Output>>> &
    Naming<Delegate, Handoff, Recipient> & {
      /** Default: unchecked. */
      input?: Input;
      output: Output;
      run?: Handler<Out<Input>, In<Output>>;
    },
): Agent<In<Input>, Out<Output>, NoInfer<Role>, Typed<Delegate> | Typed<Handoff> | Typed<Recipient>>;
export function defineAgent<
  Role extends string,
  Output = string,
  Input extends Schema = z.ZodUnknown,
  Delegate = never,
  Handoff = never,
  Recipient = never,
>(
  options: AgentSettings<Role, Out<Input>, NoInfer<Output>> &
    Naming<Delegate, Handoff, Recipient> & {
      /** Default: unchecked. */
      input?: Input;
      /** Default: unchecked; a model answers in text. */
      output?: undefined;
      run?: Handler<Out<Input>, Output>;
    },
): Agent<In<Input>, Output, NoInfer<Role>, Typed<Delegate> | Typed<Handoff> | Typed<Recipient>>;
export function defineAgent(options: { role: string }): Agent {
  const checked = parse(optionsSchema, options, "invalid_definition", `Agent "${options?.role}"`);
  requireJson(checked.input, "input", `The input of "${checked.role}"`);
  requireJson(checked.output, "output", `The output of "${checked.role}"`);
  if (!checked.run) requireJson(checked.output, "input", `The output of "${checked.role}"`);
  return { ...checked, tools: withMemoryTools(checked), kind: "agent" } as Agent;
}
