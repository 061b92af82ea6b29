import {
  type Agent,
  type AgentReference,
  checkersIn,
  delegateOptionsSchema,
  digest,
  encodePayload,
  findAgent,
  invalid,
  labelSchema,
  PurserError,
  parse,
  problemWith,
  roleOf,
  type SpawnOptions,
  toAmounts,
  withoutDates,
} from "@purser/core";
import type { Order } from "@purser/store/agent/steps";
import { z } from "zod";
import type { Scope } from "../runtime/scope.js";
import { hashOf } from "../runtime/step.js";
import { artifactSteps } from "./artifacts.js";
import { type Accepted, type Contract, fulfil, refuseOwnCheck } from "./contracts.js";

// The budget is checked apart, as it is everywhere, to give the same error.
const delegateOptions = delegateOptionsSchema.extend({ budget: z.unknown().optional() });
const spawnOptions = delegateOptions.extend({
  name: labelSchema.regex(/^[^@#][^#]*$/, { error: 'a name may not hold "#" or start with "@"' }).optional(),
});

export function target({ fleet, agent }: Scope, list: "delegates" | "handoffs", reference: AgentReference): Agent {
  const found = findAgent(fleet, reference, `Agent "${agent.role}"`);
  if (agent[list].some((listed) => roleOf(listed) === found.role)) return found;
  throw new PurserError(
    "not_allowed",
    `Agent "${agent.role}" may not give work to "${found.role}". Add it to that agent's ${list}.`,
  );
}

/** The input is checked here, where the mistake was made, and stored as given: the child parses it itself. */
export function orderFor(scope: Scope, { role, description, input: schema }: Agent, given: unknown): Order {
  const { fleet, files, agent, task, parsedHash, isFormat1 } = scope;
  // An agent that passes its own input on, to one with the same schema, must not have it transformed a second time.
  const input = parsedHash && schema === agent.input && digest(given) === parsedHash ? task.input : given;
  const subject = `The input of "${role}"`;
  const json = encodePayload(isFormat1 ? input : files.byRef(withoutDates(schema, input)), subject, fleet.limits);
  if (isFormat1) parse(schema, input, "invalid_input", subject);
  const problem = isFormat1 ? undefined : problemWith(schema, input);
  if (problem) throw invalid("invalid_input", subject, problem);
  return { role, deliverable: JSON.stringify(description ?? role), input: json };
}

/** Stores what an instance's forks are to start on. */
function forkPoint(scope: Scope): Promise<string> {
  const { agent, instance, conversations } = scope;
  if (instance.order.fork)
    throw new PurserError("not_allowed", "A fork cannot fork. Do the task here, or delegate it without `fork`.");
  const ref = conversations.save(artifactSteps(scope));
  if (ref) return ref;
  throw new PurserError(
    "invalid_option",
    `Agent "${agent.role}" has had no conversation to fork. Await ctx.generate first, or leave out \`fork\`.`,
  );
}

/** The conversation of a child that has answered, and what to say next in it. */
export interface Sequel {
  conversation: string;
  message: string;
}

type Verb = "delegate" | "spawn";

/** A task that has been checked, with the agent's standing contract for that role filled in. */
export class Task {
  readonly options: SpawnOptions & { background?: boolean };
  readonly agents: [Agent, ...Agent[]];
  private forkPoint: Promise<string> | undefined;

  constructor(
    private readonly scope: Scope,
    private readonly verb: Verb,
    reference: AgentReference,
    private readonly input: unknown,
    given: SpawnOptions = {},
    private readonly sequel?: Sequel,
  ) {
    const child = target(scope, "delegates", reference);
    parse<unknown>(
      verb === "spawn" ? spawnOptions : delegateOptions,
      given,
      "invalid_option",
      `An option of ctx.${verb}`,
    );
    const said = Object.entries(given).filter(([, value]) => value !== undefined);
    this.options = { ...scope.agent.contracts?.[child.role], ...Object.fromEntries(said) };
    const { reassign = [], acceptance = [] } = this.options;
    this.agents = [child, ...reassign.map((other) => target(scope, "delegates", other))];
    for (const checker of checkersIn(this.options)) target(scope, "delegates", checker);
    for (const { role } of this.agents) refuseOwnCheck(acceptance, role);
  }

  /** Resolves with the child's id for a spawn, and with its answer for a delegation. Only the first has the name. */
  start<Value>(child: Agent, feedback?: string): Promise<Value> {
    const { scope, verb, input, sequel } = this;
    const { budget, timeoutMs, refs, acceptance, fork } = this.options;
    const name = feedback === undefined ? this.options.name : undefined;
    const need = toAmounts(budget ?? {}, `The budget for "${child.role}"`);
    const order = {
      ...orderFor(scope, child, input),
      budget: JSON.stringify(budget),
      refs: JSON.stringify(refs),
      acceptance: JSON.stringify(acceptance?.map((check) => check.name)),
      feedback: JSON.stringify(feedback),
      followUp: encodePayload(sequel?.message, "The follow-up", scope.fleet.limits),
      fork: fork || undefined,
      keep: (verb === "spawn" && !child.run) || undefined,
    };
    const ask = (conversation: string | undefined): Promise<Value> => {
      const request = {
        kind: "spawn",
        order: { ...order, conversation },
        need,
        name,
        timeoutMs,
        awaits: verb === "delegate",
        taskHash: name === undefined ? undefined : hashOf([sequel?.message ?? input, undefined]),
        byModel: scope.agent.run ? undefined : true,
      } as const;
      return scope.execution.ask({
        label: `${verb} ${child.role}`,
        fingerprint: [sequel?.message ?? input, name],
        request,
      });
    };
    if (sequel || !fork) return ask(sequel?.conversation);
    this.forkPoint ??= forkPoint(scope);
    return this.forkPoint.then(ask);
  }

  async run(): Promise<unknown> {
    return (await this.fulfil(this.start(this.agents[0]), (next, feedback) => this.start(next, feedback))).output;
  }

  fulfil(first: Contract["first"], again: Contract["again"], id?: string): Promise<Accepted> {
    const { scope, input, agents, options } = this;
    const askChecker = (checker: string, task: object): Promise<unknown> =>
      new Task(scope, "delegate", checker, task).run();
    return fulfil(scope, { ...options, id, input, agents, first, again, askChecker });
  }
}
