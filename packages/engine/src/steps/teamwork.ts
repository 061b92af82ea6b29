import { setTimeout as sleep } from "node:timers/promises";
import type { Inside } from "@purser/agents";
import { byDimension, isDenied, roleOf, toUserUnit } from "@purser/core";
import type { AgentRecord } from "@purser/store/run/runs";
import { START } from "@purser/store/run/streams";
import type { Scope } from "../runtime/scope.js";
import { handled } from "../runtime/step.js";
import { triesOf } from "./children.js";
import { waitingMail } from "./peers.js";
import { runStep } from "./user-step.js";

const MAX_TEAMMATES = 100;
/** Siblings start in any order. */
const START_PAUSES_MS = [0, 100, 400, 1_500];

function teammatesOf(
  { fleet, agent, instance }: Scope,
  agents: AgentRecord[],
): Awaited<ReturnType<Inside["teammates"]>> {
  const allowed = agent.recipients?.map(roleOf);
  const others = agents.filter(
    ({ id, role, state }) => id !== instance.id && state !== "ended" && (allowed?.includes(role) ?? true),
  );
  const teammates = others.slice(0, MAX_TEAMMATES).map(({ id, role }) => {
    return { id, role, description: fleet.agents.find((other) => other.role === role)?.description };
  });
  return { teammates, more: others.length - teammates.length || undefined };
}

/** Agents are in the order of their starts, so each comes after its parent and after the one that handed off to it. */
function usageOf(ids: string[], agents: AgentRecord[]): Awaited<ReturnType<Inside["usageOf"]>> {
  const [named, within] = [new Set(ids), new Map<number | undefined, AgentRecord>()];
  for (const [index, agent] of agents.entries()) {
    if (!named.has(agent.id) && !within.has(agent.parent)) continue;
    within.set(index, agent);
    if (agent.handedTo) named.add(agent.handedTo);
  }
  const all = [...within.values()];
  return byDimension((dimension) =>
    toUserUnit(
      dimension,
      all.reduce((sum, { spent }) => sum + (spent[dimension] ?? 0), 0),
    ),
  );
}

async function hasStarted({ run }: Scope, id: string): Promise<boolean> {
  for (const pause of START_PAUSES_MS) {
    await sleep(pause);
    if ((await run.agents()).some((agent) => agent.id === id)) return true;
  }
  return false;
}

async function progressOf({ run }: Scope, callId: string): Promise<unknown[]> {
  const reported: unknown[] = [];
  for (let after = START; ; ) {
    const { items, cursor, rest } = await run.events(after);
    for (const event of items)
      if (event.type === "tool_progress" && event.callId === callId) reported.push(event.progress);
    if (rest !== "more") return reported;
    after = cursor;
  }
}

export function inside(scope: Scope): Inside {
  const { fleet, execution, run } = scope;
  const fromAgents = <Value>(name: string, read: (agents: AgentRecord[]) => Value): Promise<Value> =>
    runStep(scope, name, async () => read(await run.agents()), { isFree: true }) as Promise<Value>;
  const known = new Set<string>();
  let arriving: Promise<void> | undefined;
  return {
    input: scope.task.input,
    artifacts: scope.artifacts,
    progressOf: (callId) => progressOf(scope, callId),
    teammates: () => fromAgents("teammates", (agents) => teammatesOf(scope, agents)),
    async hasAgent(id) {
      if (known.has(id)) return true;
      if (await runStep(scope, "recipient", () => hasStarted(scope, id), { isFree: true, fingerprint: [id] }))
        known.add(id);
      return known.has(id);
    },
    usageOf: (child) => fromAgents(`usage of ${child.id}`, (agents) => usageOf(triesOf(child), agents)),
    takeMail: (tool) => waitingMail(scope, isDenied(fleet, tool)),
    mailArrives(tool) {
      const request = { kind: "mail", isBarred: isDenied(fleet, tool) || undefined } as const;
      arriving ??= execution.ask<void>({ label: "mail", request }).finally(() => {
        arriving = undefined;
      });
      return handled(arriving);
    },
  };
}
