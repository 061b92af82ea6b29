import { agentActions, agentInstructions, openingOf, providerTools, taskMessage } from "@purser/agents";
import { type Context, type Message, PurserError, unfinishedTextOf } from "@purser/core";
import type { z } from "zod";
import type { Scope } from "../runtime/scope.js";
import { handoff } from "../steps/children.js";
import { afterStop } from "../steps/peers.js";
import { remember } from "../steps/thread.js";
import { modelsCall } from "../tools/call-tool.js";
import { check } from "./check.js";
import { converse } from "./converse.js";

/** The text of a reply that was not whole replaces any earlier remark as the partial result. */
function keepPartial(ctx: Context, { conversations }: Scope, error: unknown): never {
  const text = unfinishedTextOf(error);
  if (text !== undefined && !conversations.transcript) void ctx.partial(text);
  throw error;
}

/** The handler of an agent that has no `run`. `written` is what its `instructions` function gave. `earlier` is from its thread, its parent, or those it took over from. */
export async function drive(
  ctx: Context,
  scope: Scope,
  input: unknown,
  written: string | undefined,
  earlier: readonly Message[],
  schemas: z.ZodType[],
): Promise<unknown> {
  const { fleet, agent, instance, conversations, task } = scope;
  const { fork, followUp } = instance.order;
  // A model that handed the task on has put the run's files into the conversation already.
  const files = task.wasDiscussed ? [] : task.files;
  // One that takes over from a fork is itself again.
  const forkOf = fork && instance.earlier.length === 0 ? conversations.inherited?.frame : undefined;
  const { output, takeover, added } = await converse(ctx, scope, {
    instructions: agentInstructions(agent, written),
    earlier,
    opening: openingOf(ctx, taskMessage(followUp ?? input, files, scope.isFormat1), earlier),
    forkOf,
    naming: forkOf && { isOfFork: true },
    afterStop: () => afterStop(scope),
    actions: agentActions(ctx, fleet, agent, (...args) => check(scope, ...args), modelsCall(scope)),
    providerTools: providerTools(fleet, agent.tools),
    schemas,
    rounds: scope.rounds,
    // A partial result would get to the parent unchecked.
    onRemark: conversations.transcript ? undefined : (text) => void ctx.partial(text),
    onToolMessage: (message) => remember(scope, message),
    onCompacted(entry) {
      try {
        remember(scope, entry);
      } catch (error) {
        // It is over the size limit. The thread stays whole, and its next run compacts it again.
        if (!(error instanceof PurserError)) throw error;
      }
    },
  }).catch((error) => keepPartial(ctx, scope, error));
  return takeover ? handoff(scope, takeover.agent, takeover.input, added) : output;
}
