// What is known of one run, built up from the replies of its `progress` route. No I/O.
import type { Moment, Outline, Progress } from "@purser/api/replies";
import type { Balances, Dimension } from "@purser/core";
import { DIMENSIONS } from "../format.js";
import { Doings } from "./doings.js";
import type { Wait } from "./waits.js";

export type Amounts = Record<Dimension, number>;
export type Call = Progress["ledger"][number];

export interface Agent {
  id: string;
  role: string;
  parent?: Agent;
  children: Agent[];
  /** The envelopes that gave it its task, and that ended it: an answer, or a handoff to its successor. */
  order?: Outline;
  end?: Outline;
  /** Its state; once it has ended, its stop reason. */
  status: string;
  note?: string;
  spent: Amounts;
  calls: Call[];
  waits: Wait[];
  /** Absent until one of its calls has something to show. */
  doings?: Doings;
}

export const nothingSpent = (): Amounts => ({ usd: 0, tokens: 0, toolCalls: 0 });

export function addTo(total: Amounts, more: Amounts): void {
  for (const dimension of DIMENSIONS) total[dimension] += more[dimension];
}

/** A parent is the sender of its child's task. Any other sender is giving its own task away. */
const isTakeover = ({ task, sender }: Outline): boolean => task !== undefined && task.parent !== sender;

function entryOf<Value>(map: Map<string, Value>, key: string, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}

export class RunRecord {
  /** Rises whenever anything but the time, or an agent's `doings`, has changed. */
  revision = 0;
  /** In the order of their starts, which is also the order of the API's list. */
  readonly agents: Agent[] = [];
  readonly envelopes: Outline[] = [];
  readonly warnings: Progress["warnings"] = [];
  /** In order, but for what came of each of the client's messages, which is in `fates` by the message's id. */
  readonly moments: Moment[] = [];
  readonly fates = new Map<string | undefined, "message_used" | "message_too_late">();
  /** Each with its first member repeated at the end, by its members. A loop of handoffs names roles. */
  readonly cycles = new Map<string, string[]>();
  /** By the name of the model, tool or step. */
  readonly spentOn = new Map<string, Amounts>();
  private readonly spent = nothingSpent();
  private readonly byId = new Map<string, Agent>();
  private readonly byMessageId = new Map<string, Outline>();
  private readonly waits = new Map<string, Wait>();

  constructor(public latest: Progress) {
    this.take(latest);
  }

  get isLive(): boolean {
    return this.latest.run.endedAt === null;
  }

  /** The run's end, or the present. */
  get until(): number {
    return this.latest.run.endedAt ?? Math.max(this.latest.now, this.envelopes.at(-1)?.at ?? 0);
  }

  /** A live run spends between the reads of its balances and of its ledger. Every view adds up the ledger, so this does too. */
  get budget(): Balances {
    const { run, more } = this.latest;
    if (more || !this.isLive) return run.budget;
    const balances = DIMENSIONS.map((one) => [one, { ...run.budget[one], spent: this.spent[one] }]);
    return Object.fromEntries(balances);
  }

  find(id: string | undefined): Agent | undefined {
    const agent = this.byId.get(id ?? "");
    return agent?.order && agent;
  }

  message(id: string | null): Outline | undefined {
    return this.byMessageId.get(id ?? "");
  }

  take(progress: Progress): void {
    const { envelopes, ledger, questions, waits, warnings, activity, moments, agents } = progress;
    this.latest = progress;
    for (const envelope of envelopes) this.read(envelope);
    for (const call of ledger) {
      const agent = this.agent(call.agent);
      agent.calls.push(call);
      addTo(agent.spent, call.amounts);
      addTo(this.spent, call.amounts);
      addTo(entryOf(this.spentOn, call.name ?? `${call.kind}s`, nothingSpent), call.amounts);
    }
    for (const { id, agent, createdAt } of questions) this.wait(agent, id).from = createdAt;
    for (const { agent, step, on, lease, since, until, outcome } of waits) {
      Object.assign(this.wait(agent, step), { on, lease, from: since }, outcome && { to: until, outcome });
    }
    for (const one of activity) {
      const agent = this.agent(one.agent);
      agent.doings ??= new Doings();
      agent.doings.take(one);
    }
    for (const moment of moments) {
      if (moment.type === "message_used" || moment.type === "message_too_late") this.fates.set(moment.id, moment.type);
      else this.moments.push(moment);
    }
    this.warnings.push(...warnings);
    // The states were read before the envelopes, so an ending that is known already is newer.
    const changed = agents.filter(({ id, state }) => {
      const { end, status } = this.agent(id);
      return !end && status !== state;
    });
    for (const { id, state, note } of changed) Object.assign(this.agent(id), { status: state, note });
    if (envelopes.length + ledger.length + questions.length + waits.length + changed.length > 0) this.revision++;
  }

  private agent(id: string): Agent {
    const fresh = (): Agent => ({
      id,
      role: "",
      status: "live",
      spent: nothingSpent(),
      children: [],
      calls: [],
      waits: [],
    });
    return entryOf(this.byId, id, fresh);
  }

  /** By its step, or by the id of a question to a person. Until its start is known, it starts in the future. */
  private wait(agent: string, id: number | string): Wait {
    return entryOf(this.waits, `${id} ${agent}`, () => {
      const wait = { from: Number.POSITIVE_INFINITY };
      this.agent(agent).waits.push(wait);
      return wait;
    });
  }

  private read(envelope: Outline): void {
    const { sender, recipient, at, task, ends, ask, reply, late, approval, lapsed, cycle } = envelope;
    this.envelopes.push(envelope);
    this.byMessageId.set(envelope.msg_id, envelope);
    if (task) {
      const parent = this.find(task.parent);
      const agent = Object.assign(this.agent(recipient), { role: task.role, parent, order: envelope });
      parent?.children.push(agent);
      this.agents.push(agent);
    }
    const status = isTakeover(envelope) ? "handed_off" : ends;
    if (status) Object.assign(this.agent(sender), { status, end: envelope, note: undefined });
    if (ask !== undefined) {
      const wait = this.wait(sender, ask);
      Object.assign(wait, { on: recipient, from: Math.min(wait.from, at) });
    }
    if (reply !== undefined && !late) Object.assign(this.wait(recipient, reply), { to: at, outcome: "answered" });
    if (approval) {
      const outcome = lapsed === "expired" ? "timed_out" : lapsed ? "withdrawn" : "answered";
      Object.assign(this.wait(recipient, approval), { to: at, outcome });
    }
    if (cycle) {
      const members = [...new Set(cycle)].sort().join(" ");
      entryOf(this.cycles, members, () =>
        cycle.length > 1 && cycle[0] === cycle.at(-1) ? cycle : [...cycle, ...cycle.slice(0, 1)],
      );
    }
  }
}
