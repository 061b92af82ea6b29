import type { Fleet } from "@purser/core";
import type { Logger } from "@purser/core/log";
import { type Claimed, type Instance, leave, readInstance } from "@purser/store/agent/turns";
import type { Shard } from "@purser/store/shard";
import { SwitchReader } from "@purser/store/shards/switches";
import type { Store } from "@purser/store/store";
import { runHandler } from "../handler/handler.js";
import { prepare } from "../handler/prepare.js";
import { Execution } from "./execution.js";
import { CallsInFlight, switchesOver } from "./in-flight.js";
import { sizeOf } from "./size.js";
import { type Resumable, Suspended } from "./suspended.js";
import { Turn, type TurnHost } from "./turn.js";

export interface TurnTimes {
  role: string;
  /** From when it was due until it was claimed. */
  waitedMs: number;
  tookMs: number;
}

/** Takes a worker's turns, and keeps suspended handlers so that the next turn need not replay. */
export class Runner implements TurnHost {
  readonly version: string;
  readonly leaseMs: number;
  readonly calls = new CallsInFlight();
  readonly switches: SwitchReader;
  private draining = false;
  private emptying = false;
  private taken = 0;
  /** By ref: the end of the last turn that was taken. */
  private readonly latest = new Map<string, Promise<void>>();
  /** By ref, for turns that are taken and have yet to begin: whether a signal has come, which will not come again. */
  private readonly starting = new Map<string, boolean>();
  private readonly turns = new Map<string, Turn>();
  private readonly suspended = new Suspended();

  constructor(
    readonly store: Store,
    private readonly fleet: Fleet,
    private readonly publicUrl: string | undefined,
    private readonly log: Logger,
    private readonly keepsHandlers: boolean,
    private readonly onTurn?: (turn: TurnTimes) => void,
  ) {
    this.switches = new SwitchReader(store);
    this.version = fleet.version;
    this.leaseMs = fleet.leaseMs;
  }

  /** Every turn that it has can only wait for a call. */
  get isWaiting(): boolean {
    return [...this.turns.values()].filter((turn) => turn.isWaiting).length === this.taken;
  }

  async takeTurn(shard: Shard, claimed: Claimed): Promise<void> {
    const { ref } = claimed;
    // An earlier turn here may have lost its lease, or been suspended by the very script that claimed this one.
    this.turns.get(ref)?.poke();
    const over = Promise.resolve(this.latest.get(ref)).then(() => this.run(shard, claimed));
    const settled = over.catch(() => {});
    this.latest.set(ref, settled);
    this.starting.set(ref, false);
    this.taken++;
    await settled;
    this.taken--;
    if (this.latest.get(ref) === settled) {
      this.latest.delete(ref);
      this.starting.delete(ref);
    }
    return over;
  }

  private async run(shard: Shard, claimed: Claimed): Promise<void> {
    const { ref, epoch, role, waitedMs, seen } = claimed;
    if (shard.index > 0 && !(await this.switches.allows(shard, switchesOver(role))))
      return leave(shard, { ref, epoch });
    const resumed = await this.resume(shard, claimed);
    if (!resumed) return;
    const { execution, log } = resumed;
    execution.seen = seen ?? -1;
    execution.matching.past = execution.seal?.past(claimed.past) ?? claimed.past;
    execution.receive(seen ?? 0, claimed.entries);
    const turn = new Turn(this, shard, claimed, execution, log);
    this.turns.set(ref, turn);
    if (this.starting.get(ref)) turn.poke();
    this.starting.delete(ref);
    const startedAt = performance.now();
    const end = await turn.run();
    this.onTurn?.({ role, waitedMs, tookMs: performance.now() - startedAt });
    this.turns.delete(ref);

    const level = end === "parked" || end === "lost" ? "warn" : "debug";
    if (this.log.isLevelEnabled(level)) log()[level]({ end }, "turn over");
    if (end === "suspended") this.keep(ref, resumed);
    else execution.discard();
  }

  private async resume(shard: Shard, { ref, epoch, instance, length }: Claimed): Promise<Resumable | undefined> {
    const cached = this.suspended.take(ref);
    // A cache is ahead of the journal only if Redis has lost writes; it is of no use then.
    if (cached && !instance && cached.execution.received <= length) return cached;
    cached?.execution.discard();
    if (instance) return this.start(ref, instance);
    const stored = await readInstance(shard, ref, epoch);
    const started = stored && this.start(ref, stored.instance);
    started?.execution.receive(0, stored?.entries ?? []);
    return started;
  }

  private start(ref: string, stored: Instance): Resumable {
    const log = (): Logger => this.log.child({ run: stored.runId, agent: stored.id, role: stored.role });
    const execution = Execution.of(this.store.keys, ref, stored, async (instance) => {
      const { scope, earlier } = await prepare(this.store, this.fleet, instance, execution, this.publicUrl);
      execution.bytes += sizeOf([instance, earlier, scope.task, scope.thread.earlier]);
      return runHandler(scope, earlier, log);
    });
    return { execution, log };
  }

  private keep(ref: string, resumable: Resumable): void {
    if (this.keepsHandlers) this.suspended.keep(ref, resumable);
    else resumable.execution.discard();
  }

  poke(ref: string, length: number | undefined): void {
    if (this.starting.has(ref)) this.starting.set(ref, true);
    this.turns.get(ref)?.poke(length);
  }

  isDraining(): boolean {
    return this.draining || this.emptying;
  }

  setEmptying(emptying: boolean): void {
    if (emptying === this.emptying) return;
    this.emptying = emptying;
    for (const turn of this.turns.values()) turn.poke();
  }

  drain(): void {
    this.draining = true;
    for (const turn of this.turns.values()) turn.poke();
    this.forget();
  }

  forget(): void {
    this.suspended.clear();
  }

  /** Ends the turns whose calls would not stop. */
  abandonTurns(): void {
    for (const turn of this.turns.values()) turn.abandon();
  }
}
