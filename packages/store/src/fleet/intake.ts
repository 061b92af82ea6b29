import { messageOf, Wakeup } from "@purser/core";
import type { Logger } from "@purser/core/log";
import type { JsonText } from "../agent/steps.js";
import type { Claimed } from "../agent/turns.js";
import type { Rider } from "../connection/batches.js";
import { reasonOf } from "../connection/errors.js";
import type { Store } from "../store.js";

const POLL_MS = 250;
const POLLS_PER_RECONCILE = 4;

/** See claim.lua. */
type Reason = "woken" | "poll" | "backlog";

interface Slots {
  role: string;
  concurrency: number;
  held: number;
  /** Why to look for this role's instances now. */
  why?: Reason;
  /** More were due than it took. */
  hasBacklog?: boolean;
  changed: Wakeup;
}

type Identity = { worker: string; leaseMs: number; version: JsonText; traced?: true };

export interface Claim extends Identity {
  roles: Pick<Slots, "role" | "concurrency" | "held" | "why">[];
  holds?: string[];
}

export interface Claims {
  turns: Claimed[];
  backlog: string[];
  mustEmpty?: true;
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

/** Claims a worker's turns: when a notice or a job comes, along with its other scripts, and by polling in case those are lost. */
export class Intake {
  private readonly slots: Map<string, Slots>;
  private readonly turns = new Map<Claimed, Promise<void>>();
  private readonly timer: NodeJS.Timeout;
  private claiming: Promise<unknown> | undefined;
  private polls = 0;
  private mustReconcile = false;
  private isFailing = false;
  private isStopped = false;

  constructor(
    private readonly store: Store,
    private readonly options: IntakeOptions,
  ) {
    this.slots = new Map(
      options.roles.map(({ role, concurrency }) => [role, { role, concurrency, held: 0, changed: new Wakeup() }]),
    );
    store.batches.rider = this.ride;
    this.timer = setInterval(() => this.poll(), POLL_MS);
    this.poll();
  }

  heldOf(role: string): number {
    return this.slots.get(role)?.held ?? 0;
  }

  /** A script has said that this role has instances due. A worker that is stopping passes that on. */
  wake(role: string): void {
    const slots = this.slots.get(role);
    if (slots && !this.isStopped) this.look(slots, "woken");
    else this.store.queues.addJob(role);
  }

  /** Takes what a job announces. It resolves only once there is room again, so a full worker leaves jobs to others. */
  async answer(role: string): Promise<void> {
    const slots = this.slots.get(role) as Slots;
    this.look(slots, "woken");
    while (!this.isStopped && (slots.why === "woken" || slots.held >= slots.concurrency)) await slots.changed.wait();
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

  private look(slots: Slots, why: Reason): void {
    if (why === "woken" || !slots.why || slots.why === "backlog") slots.why = why;
    this.store.batches.kick();
  }

  private readonly ride: Rider = (hasCompany) => {
    const all = [...this.slots.values()];
    if (this.isStopped || !(hasCompany || all.some(({ why }) => why))) return undefined;
    const roles = all.map(({ role, concurrency, held, why, hasBacklog }) => ({
      role,
      concurrency,
      held,
      why: why ?? (hasBacklog ? "backlog" : undefined),
    }));
    const holds = this.mustReconcile ? [...this.turns.keys()].map(({ ref }) => ref) : undefined;
    this.mustReconcile = false;
    for (const slots of all) slots.why = undefined;
    let done = (): void => {};
    this.claiming = new Promise<void>((resolve) => {
      done = resolve;
    }).then(() => all.map(({ changed }) => changed.notify()));
    return {
      args: JSON.stringify({ ...this.options.identity, roles, holds } satisfies Claim),
      resolve: (reply) => {
        this.isFailing = false;
        this.receive(reply as Claims);
        done();
      },
      // The next poll tries again.
      reject: (error) => {
        if (!this.isFailing) this.options.log.error({ err: error, reason: messageOf(error) }, "a claim failed");
        this.isFailing = true;
        done();
      },
    };
  };

  private receive({ turns, backlog, mustEmpty }: Claims): void {
    this.options.onEmptying?.(mustEmpty ?? false);
    for (const slots of this.slots.values()) slots.hasBacklog = backlog.includes(slots.role);
    for (const turn of turns) {
      const slots = this.slots.get(turn.role) as Slots;
      slots.held++;
      const over = this.options
        .run(turn)
        .catch((error) => this.options.log.error({ err: error, reason: reasonOf(error) }, "a turn failed"));
      this.turns.set(
        turn,
        over.then(() => this.release(turn, slots)),
      );
      if (!slots.hasBacklog) continue;
      // One script hands over only so much, so the other roles are asked for first next time.
      this.slots.delete(slots.role);
      this.slots.set(slots.role, slots);
      if (slots.held < slots.concurrency) this.look(slots, "backlog");
    }
  }

  private release(turn: Claimed, slots: Slots): void {
    this.turns.delete(turn);
    slots.held--;
    slots.changed.notify();
    if (slots.hasBacklog && slots.held < slots.concurrency) this.look(slots, "backlog");
  }
}
