import {
  type AgentSummary,
  type Amounts,
  type Balances,
  byDimension,
  type CacheUse,
  DIMENSIONS,
  type RunResult,
  type RunStatus,
  type RunSummary,
  toBalances,
  toUserUnit,
} from "@purser/core";
import type { Answer } from "../agent/steps.js";
import type { AgentRecord, NodeRecord, RunRecord, WholeRun } from "./runs.js";

type Use = Pick<NodeRecord, "spent" | "estimated" | "held">;

/** A dimension that `node` limits is read from it; the others come from `use`. */
function balancesOf(use: Use, node: NodeRecord | undefined): Balances {
  const stored = {
    limit: node?.limit ?? {},
    spent: { ...use.spent },
    estimated: { ...use.estimated },
    held: { ...use.held },
    remaining: {} as Amounts,
  };
  for (const dimension of DIMENSIONS) {
    const limit = node?.limit[dimension];
    if (!node || limit === undefined) continue;
    const { [dimension]: spent = 0 } = node.spent;
    const { [dimension]: held = 0 } = node.held;
    stored.spent[dimension] = spent;
    stored.estimated[dimension] = node.estimated?.[dimension];
    stored.held[dimension] = held;
    stored.remaining[dimension] = Math.max(0, limit - spent - held);
  }
  return toBalances(stored);
}

function summarizeAgents(agents: AgentRecord[]): AgentSummary[] {
  const subtrees = agents.map(
    ({ spent, estimated, held }): Required<Use> => ({
      spent: { ...spent },
      estimated: { ...estimated },
      held: { ...held },
    }),
  );
  // A child always comes after its parent, so one pass from the end sums every subtree.
  for (let index = agents.length - 1; index > 0; index--) {
    const parent = subtrees[agents[index]?.parent ?? -1];
    for (const column of parent ? (["spent", "estimated", "held"] as const) : []) {
      for (const dimension of DIMENSIONS) {
        const amounts = (parent as Required<Use>)[column];
        amounts[dimension] = (amounts[dimension] ?? 0) + (subtrees[index]?.[column][dimension] ?? 0);
      }
    }
  }
  return agents.map(({ id, role, parent, task, state, stopReason, note, handedTo, spent }, index) => ({
    id,
    role,
    parent: agents[parent ?? -1]?.id ?? null,
    stopReason: stopReason ?? null,
    state,
    ...(note && { note }),
    ...(handedTo && { handedTo }),
    budget: balancesOf(subtrees[index] as Use, agents[task]?.node),
    spent: byDimension((dimension) => toUserUnit(dimension, spent[dimension] ?? 0)),
  }));
}

function cacheUseOf(agents: AgentRecord[]): CacheUse {
  const sum = (name: "input" | "cacheRead" | "cacheWrite"): number =>
    agents.reduce((total, { usage }) => total + (usage?.[name] ?? 0), 0);
  const [input, read] = [sum("input"), sum("cacheRead")];
  return { input, read, written: sum("cacheWrite"), hitRate: input > 0 ? read / input : 0 };
}

function summarizeCache(agents: AgentRecord[]): RunStatus["cache"] {
  const callers = agents.filter(({ usage }) => usage);
  const roles = [...new Set(callers.map(({ role }) => role))];
  const byRole = roles.map((role) => [role, cacheUseOf(callers.filter((agent) => agent.role === role))]);
  return { ...cacheUseOf(callers), byRole: Object.fromEntries(byRole) };
}

export function summarizeRun(run: RunRecord): RunSummary {
  const { tenant, thread, version, replayOf, continues, successor, waitingFor, startsAt } = run;
  return {
    runId: run.runId,
    role: run.role,
    state: run.state,
    stopReason: run.stopReason ?? null,
    openApprovals: run.openApprovals,
    ...(tenant && { tenant }),
    ...(thread && { thread }),
    ...(version && { version }),
    ...(replayOf && { replayOf }),
    ...(continues && { continues }),
    ...(successor && { successor }),
    ...(waitingFor && { waitingFor: waitingFor.toSorted() }),
    lastAgent: run.lastAgent,
    startedAt: run.startedAt,
    ...(startsAt && { startsAt }),
    endedAt: run.endedAt ?? null,
    deadline: run.deadline,
    budget: balancesOf(run.node, run.node),
  };
}

export function statusOf({ run, agents }: WholeRun): RunStatus {
  return { ...summarizeRun(run), cache: summarizeCache(agents), agents: summarizeAgents(agents) };
}

export function resultOf<Output>(whole: WholeRun, answer: Answer): RunResult<Output> {
  const { runId, lastAgent, budget, cache, agents } = statusOf(whole);
  const { unread } = whole.run;
  const accounts = { runId, lastAgent, budget, cache, agents, ...(unread && { unread }) };
  if (answer.ok) {
    const { output, reused } = answer;
    return { stopReason: "done", output: output as Output, ...(reused && { reused }), ...accounts };
  }
  const { ok: _, stopReason, ...failure } = answer;
  return { stopReason, ...failure, ...accounts };
}
