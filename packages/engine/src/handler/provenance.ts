import { type Claim, digest, type Fleet, roleOf } from "@purser/core";
import type { Delivered } from "@purser/store/agent/steps";

export interface Stamp extends Pick<Claim, "agent" | "role" | "origin" | "hint"> {
  /** Those that it may have come from. */
  models: string[];
  /** A hash of its task's input, if it is a task's result. */
  asked?: string;
}

interface Task {
  input: unknown;
  /** What its caller knows it by: the id of its first try. */
  id?: string;
}

/** Two entries for one provider's model are the same model. */
export function modelIdOf(fleet: Fleet, name: string | undefined): string | undefined {
  return name === undefined ? undefined : fleet.models[name]?.model.modelId;
}

/** A handler, such as a team's, may be passing on the answer of any agent below it. A model writes its own. */
function modelsBehind(fleet: Fleet, role: string): string[] {
  const roles = new Set([role]);
  const models = new Set<string | undefined>();
  for (const next of roles) {
    const agent = fleet.agents.find((each) => each.role === next);
    if (!agent) continue;
    models.add(modelIdOf(fleet, agent.model));
    // The first has answered, so it handed nothing off.
    const others = [...(agent.run ? agent.delegates : []), ...(next === role ? [] : agent.handoffs)];
    for (const other of others) roles.add(roleOf(other));
  }
  return [...models].filter((model) => model !== undefined).sort();
}

function hintIn(input: unknown): string | undefined {
  const { hint } = (input ?? {}) as { hint?: unknown };
  return hint ? digest(hint).slice(0, 8) : undefined;
}

/** Who each value that an instance received came from. A claim's own word on that is never taken over this. */
export class Provenance {
  private readonly byValue = new WeakMap<object, Stamp>();
  private readonly byAgent = new Map<string, Stamp>();
  private readonly modelsByRole = new Map<string, string[]>();
  private readonly learned = new Set<string>();

  constructor(
    private readonly fleet: Fleet,
    private readonly runId: string,
  ) {}

  /** Covers `value`, and the claims in it if it is a list or holds one. `task` is what it is the result of. */
  record(value: unknown, { sender, role, cause }: Delivered<unknown>, task?: Task): void {
    const models = this.modelsByRole.get(role) ?? modelsBehind(this.fleet, role);
    this.modelsByRole.set(role, models);
    const { origin, hint } = task
      ? { origin: `${this.runId}:${cause}`, hint: hintIn(task.input) }
      : (this.byAgent.get(sender) ?? {});
    const stamp = { agent: sender, role, models, origin, hint, asked: task && digest([task.input]) };
    this.byAgent.set(sender, stamp);
    if (task?.id) this.byAgent.set(task.id, stamp);
    const mark = (item: unknown, depth: number): void => {
      if (typeof item !== "object" || item === null) return;
      if ("conclusion" in item) this.byValue.set(item, stamp);
      else if (depth > 0) for (const part of Object.values(item)) mark(part, depth - 1);
    };
    mark(value, 2);
  }

  /** True the first time that a task's answer is put to it. A claim that stands for many rounds is one case, not many. */
  isNews({ origin, agent, conclusion }: Claim): boolean {
    return this.learned.size < this.learned.add(digest([origin ?? agent, conclusion])).size;
  }

  of(claim: { agent?: string }): Stamp | undefined {
    return this.byValue.get(claim) ?? this.byAgent.get(claim.agent ?? "");
  }
}
