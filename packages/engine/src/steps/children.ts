import { gistOf } from "@purser/analysis";
import {
  type Agent,
  AgentFailedError,
  type AgentReference,
  type Child,
  encodePayload,
  PurserError,
  parse,
  type SpawnOptions,
  type StoredMessage,
  uncompacted,
} from "@purser/core";
import type { Answer, Delivered } from "@purser/store/agent/steps";
import { z } from "zod";
import type { Scope } from "../runtime/scope.js";
import { handled } from "../runtime/step.js";
import type { Accepted } from "./contracts.js";
import { orderFor, type Sequel, Task, target } from "./task.js";

export async function delegate(
  scope: Scope,
  agent: AgentReference,
  input: unknown,
  options?: SpawnOptions,
): Promise<unknown> {
  return new Task(scope, "delegate", agent, input, options).run();
}

const tries = new WeakMap<Child<unknown>, string[]>();

/** The ids of the instances that have been given a child's task. */
export const triesOf = (child: Child<unknown>): string[] => tries.get(child) ?? [];

export async function spawn(
  scope: Scope,
  agent: AgentReference,
  input: unknown,
  options?: SpawnOptions,
  sequel?: Sequel,
): Promise<Child<unknown>> {
  const { execution } = scope;
  const task = new Task(scope, "spawn", agent, input, options, sequel);
  const id = await task.start<string>(task.agents[0]);
  let latest = Promise.resolve(id);
  let isCancelled = false;
  const joined: string[] = [];
  function join(child: string): Promise<Delivered<Answer>> {
    joined.push(child);
    const request = { kind: "join", id: child, isBackground: task.options.background || undefined } as const;
    return execution.ask({ label: `result of ${child}`, request });
  }

  async function again(next: Agent, feedback: string): Promise<Delivered<Answer>> {
    if (isCancelled)
      throw new AgentFailedError(id, { stopReason: "cancelled", error: { code: "cancelled", message: "Cancelled." } });
    latest = task.start(next, feedback);
    return join(await latest);
  }

  async function cancel(): Promise<void> {
    isCancelled = true;
    const child = await latest.catch(() => id);
    await execution.ask({ label: `cancel ${child}`, request: { kind: "cancel", id: child } });
  }

  let fulfilling: Promise<Accepted> | undefined;
  const accepted = (): Promise<Accepted> => (fulfilling ??= task.fulfil(join(id), again, id));

  async function followUp(given: string, more: SpawnOptions = {}): Promise<Child<unknown>> {
    const message = parse(z.string().trim().min(1), given, "invalid_input", "The follow-up");
    const { agent: next, sender, conversation } = await accepted();
    if (!conversation) {
      throw new PurserError(
        "not_allowed",
        `Code drives "${sender}", so it has no conversation to follow up. Give it a new task.`,
      );
    }
    return spawn(
      scope,
      next,
      input,
      { ...more, fork: task.options.fork ?? false, reassign: [] },
      { conversation, message },
    );
  }

  const child: Child<unknown> = {
    id,
    result: () => handled(accepted().then(({ output }) => output)),
    cancel: () => handled(cancel()),
    followUp: (message, more) => handled(followUp(message, more)),
  };
  tries.set(child, joined);
  return child;
}

/** What a model said and chose, without the ids that make every message differ. */
function said(messages: StoredMessage[] = []): unknown[] {
  return uncompacted(messages).flatMap(({ role, content }) => {
    if (role !== "assistant" || typeof content === "string") return [];
    return content.map((part) =>
      part.type === "tool_call" ? [part.name, part.args] : part.type === "text" && part.text,
    );
  });
}

/** Never resolves: the instance ends here. It rejects if the handoff is refused. */
export async function handoff(
  scope: Scope,
  agent: AgentReference,
  input: unknown,
  added?: StoredMessage[],
): Promise<never> {
  const successor = target(scope, "handoffs", agent);
  const messages = encodePayload(scope.files.byRef(added), "The conversation to hand off", scope.fleet.limits);
  const { conversation, fork, keep, files } = scope.instance.order;
  const order = {
    ...orderFor(scope, successor, input),
    conversation,
    fork,
    keep,
    messages,
    files: JSON.stringify(files),
    gist: gistOf([input, said(added)]),
  };
  const request = { kind: "handoff", order } as const;
  return scope.execution.ask({ label: `handoff ${successor.role}`, fingerprint: [input], request });
}
