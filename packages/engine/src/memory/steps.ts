// What memories and caches share: whose space a run uses, and steps that work on a space.
import { type Circle, circleOf, digest, PurserError, type SharingScope } from "@purser/core";
import type { Operation } from "@purser/store/memory/space";
import { Player } from "../replay/player.js";
import type { Scope } from "../runtime/scope.js";
import { runStep } from "../steps/user-step.js";

export function circleFor(scope: Scope, sharing: SharingScope, subject: string): Circle {
  const { context, tenant, thread, runId } = scope.instance;
  // A replay is on no thread, though its original may have been.
  return circleOf(sharing, { context, tenant, thread: isDry(scope) ? runId : thread?.key }, subject);
}

/** A replay of a run changes nothing that other runs see, even where it is live. */
export const isDry = ({ execution }: Scope): boolean => execution.player instanceof Player;

const asked = new WeakMap<Scope, Map<string, number>>();

/** A run that goes on from this one numbers its steps differently, and must give the same write the same id. */
function operationOf(scope: Scope, what: unknown): Operation {
  const counts = asked.get(scope) ?? new Map<string, number>();
  asked.set(scope, counts);
  const key = digest(what);
  counts.set(key, (counts.get(key) ?? 0) + 1);
  const { id, order } = scope.instance;
  const op = digest([scope.firstRunId, id, key, counts.get(key)]);
  return { op: scope.execution.seal ? scope.artifacts.store.keys.hash(op) : op, deadline: order.deadline };
}

/** A journalled step. It waits for as long as Redis could lose its write, as a call waits to begin. */
export function spaceStep<Result>(
  scope: Scope,
  name: string,
  fingerprint: unknown,
  work: (operation: Operation, signal: AbortSignal) => Promise<Result>,
  isFree = true,
): Promise<Result> {
  const operation = operationOf(scope, [name, fingerprint]);
  async function perform({ signal }: { signal: AbortSignal }): Promise<Result> {
    for (;;) {
      try {
        return await work(operation, signal);
      } catch (error) {
        if (signal.aborted || Object(error).code !== "not_replicated") throw error;
      }
    }
  }
  return runStep(scope, name, perform, { fingerprint, isFree }) as Promise<Result>;
}

/** For work that a call can do without. What stops the agent, or its reply, still does. */
export function spared(error: unknown): undefined {
  if (!(error instanceof PurserError) || error.code === "reply_stopped") throw error;
}
