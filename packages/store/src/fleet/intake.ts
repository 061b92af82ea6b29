import { messageOf } from "@purser/core";
import type { Logger } from "@purser/core/log";
import type { JsonText } from "../agent/steps.js";
import type { Claimed } from "../agent/turns.js";
import type { Rider } from "../connection/batches.js";
import { reasonOf } from "../connection/errors.js";
import type { Shard } from "../shard.js";
import { type Lane, type Reason, Slots } from "./slots.js";

const POLL_MS = 250;
const POLLS_PER_RECONCILE = 4;

type Identity = { worker: string; leaseMs: number; version: JsonText; traced?: true };

export interface Claim extends Identity {
  roles: Pick<Slots, "role" | "concurrency" | "held" | "why">[];
  holds?: string[];
  isBusy?: true;
}

export interface Claims {
  turns: Claimed[];
  backlog: string[];
  mustEmpty?: true;
  takesNoOthers?: true;
}

interface IntakeOptions {
  identity: Identity;
  roles: readonly { role: string; concurrency: number }[];
  log: Logger;
  /** Told whether the worker is to hand back its turns as their calls finish, so that a suspect can be tried alone. */
  onEmptying?(mustEmpty: boolean): void;
  /** Resolves when the turn is over. */
  run(turn: Claimed): Promise<void>;
}

/** What the intakes of one worker share. */
export class Intakes {
  readonly all: Intake[] = [];
  readonly families = new Map<string, Slots[]>();
  /** The one whose suspect is to have the worker to itself. The others take nothing meanwhile. */
  sole: Intake | undefined;

  /** How many turns of a role the worker has, on all of its shards. */
  held(role: string): number {
    return (this.families.get(role) ?? []).reduce((sum, { held }) => sum + held, 0);
  }
}

/**
 * Claims a worker's turns on one shard: when a notice or a job comes, along with its other scripts, and by polling in case
 * those are lost.
 */
export class Intake implements Lane {
  private readonly slots = new Map<string, Slots>();
  private readonly turns = new Map<Claimed, Promise<void>>();
  private readonly timer: NodeJS.Timeout;
  private claiming: Promise<unknown> | undefined;
  /** The claim in flight may bring turns. */
  private isTaking = false;
  private polls = 0;
  private mustReconcile = false;
  private isFailing = false;
  private isStopped = false;

  constructor(
    private readonly shard: Shard,
    private readonly options: IntakeOptions,
    private readonly shared = new Intakes(),
  ) {
    for (const { role, concurrency } of options.roles) {
      const family = shared.families.get(role) ?? [];
      shared.families.set(role, family);
      this.slots.set(role, new Slots(role, concurrency, family, this));
    }
    shared.all.push(this);
    shard.batches.rider = this.ride;
    this.timer = setInterval(() => this.poll(), POLL_MS);
    this.poll();
  }

  get isOut(): boolean {
    return this.shard.down.aborted || this.standsBack;
  }

  private get standsBack(): boolean {
    const { sole = this } = this.shared;
    return sole !== this && !sole.shard.down.aborted;
  }

  isFull(role: string): boolean {
    return this.slots.get(role)?.isFull ?? true;
  }

  /** A script has said that this role has instances due. A worker that is stopping passes that on. */
  wake(role: string): void {
    const slots = this.slots.get(role);
    if (slots && !this.isStopped) this.look(slots, "woken");
    else this.shard.queues.addJob(role);
  }

  /** Takes what a job announces. It resolves only once there is room again, so a full worker leaves jobs to others. */
  async answer(role: string): Promise<void> {
    const slots = this.slots.get(role) as Slots;
    this.look(slots, "woken");
    while (!this.isStopped && (slots.why === "woken" || slots.isFull)) await slots.changed.wait();
  }

  /** Takes no more turns, and resolves when those that it has are over. */
  async stop(): Promise<void> {
    this.isStopped = true;
    clearInterval(this.timer);
    for (const { role, why, changed } of this.slots.values()) {
      if (why === "woken") this.wake(role);
      changed.notify();
    }
    await this.claiming;
    await Promise.all(this.turns.values());
  }

  private poll(): void {
    this.mustReconcile ||= ++this.polls % POLLS_PER_RECONCILE === 0;
    for (const slots of this.slots.values()) this.look(slots, "poll");
  }

  look(slots: Slots, why: Reason): void {
    if (why === "woken" || !slots.why || slots.why === "backlog") slots.why = why;
    this.shard.batches.kick();
  }

  /** Whether the worker has turns of other shards, or could get some before this claim is answered. */
  private get isBusyElsewhere(): boolean {
    const { all, sole } = this.shared;
    const isBusy = (other: Intake): boolean =>
      sole !== this || (!other.shard.down.aborted && (other.isTaking || other.turns.size > 0));
    return all.some((other) => other !== this && isBusy(other));
  }

  private readonly ride: Rider = (hasCompany) => {
    const all = [...this.slots.values()];
    if (this.isStopped || !(hasCompany || all.some(({ why }) => why))) return undefined;
    this.isTaking = !this.standsBack;
    const roles = (this.isTaking ? all : []).map((slots) => ({
      role: slots.role,
      concurrency: slots.offer(),
      held: slots.held,
      why: slots.why ?? (slots.hasBacklog ? ("backlog" as const) : undefined),
    }));
    const holds = this.mustReconcile ? [...this.turns.keys()].map(({ ref }) => ref) : undefined;
    this.mustReconcile = false;
    for (const slots of all) slots.why = undefined;
    let done = (): void => {};
    this.claiming = new Promise<void>((resolve) => {
      done = resolve;
    });
    const isBusy = this.isBusyElsewhere || undefined;
    return {
      args: JSON.stringify({ ...this.options.identity, roles, holds, isBusy } satisfies Claim),
      resolve: (reply) => {
        this.isFailing = false;
        this.noteTrial(reply as Claims);
        this.receive(reply as Claims);
        done();
      },
      // The next poll tries again.
      reject: (error) => {
        if (!this.isFailing) this.options.log.error({ err: error, reason: messageOf(error) }, "a claim failed");
        this.isFailing = true;
        this.receive({ turns: [], backlog: [] });
        done();
      },
    };
  };

  private noteTrial({ mustEmpty, takesNoOthers }: Claims): void {
    if (this.standsBack) return;
    this.shared.sole = takesNoOthers && this;
    this.options.onEmptying?.(mustEmpty ?? false);
  }

  private receive({ turns, backlog }: Claims): void {
    this.isTaking = false;
    for (const slots of [...this.slots.values()]) {
      const taken = turns.filter(({ role }) => role === slots.role).length;
      slots.answer(taken, backlog.includes(slots.role));
      if (!(taken > 0 && slots.hasBacklog)) continue;
      // One script hands over only so much, so the other roles are asked for first next time.
      this.slots.delete(slots.role);
      this.slots.set(slots.role, slots);
    }
    for (const turn of turns) {
      const over = this.options
        .run(turn)
        .catch((error) => this.options.log.error({ err: error, reason: reasonOf(error) }, "a turn failed"))
        .then(() => {
          this.turns.delete(turn);
          this.slots.get(turn.role)?.release();
        });
      this.turns.set(turn, over);
    }
  }
}
