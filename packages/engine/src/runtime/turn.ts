import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { agentEnded, messageOf } from "@purser/core";
import type { Logger } from "@purser/core/log";
import {
  advance,
  type Claimed,
  type Grant,
  type Lease,
  leave,
  type Report,
  readInstance,
  reportProgress,
  settle,
  type Try,
} from "@purser/store/agent/turns";
import { reasonOf } from "@purser/store/connection/errors";
import type { Mark } from "@purser/store/durability/durability";
import { spreadPause } from "@purser/store/fleet/controls";
import { isUnopenable, TAMPERED, UNKNOWN_KEY } from "@purser/store/sealing/errors";
import type { TrySeal } from "@purser/store/sealing/instance";
import type { Shard } from "@purser/store/shard";
import type { SwitchReader } from "@purser/store/shards/switches";
import type { Store } from "@purser/store/store";
import type { Execution } from "./execution.js";
import { type CallsInFlight, switchesOver } from "./in-flight.js";
import { describeMismatch } from "./matching.js";
import type { Batch } from "./outbox.js";
import { failed, LEASE_LOST, type Step, type Work, type WorkReport } from "./step.js";
import { Streamer } from "./streamer.js";

const UNCONFIRMED_MS = 250;
/** With a very short lease, a slow exchange must not keep a call from ever being made. */
const LEAST_STALE_MS = 5_000;
const UNSENT: WorkReport = { cost: {}, unsent: true };

export interface TurnHost {
  store: Store;
  switches: SwitchReader;
  version: string;
  leaseMs: number;
  /** The worker is shutting down, or making room for a suspect: calls in flight may finish, and no others begin. */
  isDraining(): boolean;
  calls: CallsInFlight;
}

/** Only a `suspended` execution can be used again. */
export type TurnEnd = "suspended" | "ended" | "lost" | "paused" | "parked" | "released";

/** Work should not throw. If it does, its step must still end. */
function reportOfFault(error: unknown): WorkReport {
  return { outcome: failed({ code: "call_failed", message: messageOf(error) }) };
}

/** A worker's time with one instance: runs its handler until it can only wait. */
export class Turn {
  private readonly lease: Lease;
  private readonly calls = new Map<Step, AbortController>();
  /** Those of them that wait for Redis's replicas or for the kill switch to be read, and have yet to be made. */
  private readonly unconfirmed = new Set<AbortController>();
  /** The journal's length when it was last read, and whether it has changed since. */
  private length: number;
  private isPoked = false;
  private isResting = false;
  private reporting = 0;

  constructor(
    private readonly host: TurnHost,
    private readonly shard: Shard,
    private readonly claimed: Claimed,
    private readonly execution: Execution,
    private readonly log: () => Logger,
  ) {
    this.lease = { ref: claimed.ref, epoch: claimed.epoch };
    this.length = claimed.length;
  }

  /** Only a call's return, or a signal, will move it. */
  get isWaiting(): boolean {
    return this.isResting && this.reporting === 0;
  }

  /** Its lease, and how much of the journal it is acting on. */
  private get standing(): Lease {
    return { ...this.lease, from: this.execution.received };
  }

  /** Has the turn look at Redis again, unless it has read the journal up to `length` already. */
  poke(length = Number.POSITIVE_INFINITY): void {
    if (length <= this.execution.received) return;
    this.isPoked = true;
    this.execution.wakeup.notify();
  }

  /** Stops waiting for its calls, so that a draining worker lets the instance go. */
  abandon(): void {
    this.calls.clear();
    this.execution.wakeup.notify();
  }

  async run(): Promise<TurnEnd> {
    let end: TurnEnd = "lost";
    try {
      end = await this.loop();
    } catch (error) {
      // If this fails too, the next reconcile makes the instance due.
      end = await this.giveUp(error).catch(() => "lost" as const);
    } finally {
      for (const controller of this.unconfirmed) controller.abort();
      for (const [step, controller] of this.calls) {
        // The next turn will not repeat an unsafe call, so letting it finish is the only way to learn its outcome.
        if (end === "ended" || end === "paused") controller.abort(end === "ended" ? agentEnded() : undefined);
        else if (!step.isUnsafe) controller.abort(end === "lost" ? LEASE_LOST : undefined);
      }
    }
    return end;
  }

  private async loop(): Promise<TurnEnd> {
    const { execution, host } = this;
    const { outbox } = execution;
    for (;;) {
      const progress = await execution.catchUp();
      if (typeof progress === "object") {
        const [runId = ""] = this.lease.ref.split(".");
        return this.park(
          describeMismatch(progress, `version ${this.claimed.version}`, `version ${host.version}`, runId),
        );
      }
      // Nothing is sent until the whole journal is read: any step may turn out to be there already.
      const isBehind = progress === "caught_up" && execution.received < this.length;
      const isCurrent = progress === "caught_up" && !isBehind;

      if (isCurrent && execution.ending && !outbox.hasAsks) {
        await leave(this.shard, this.standing, {
          ending: execution.seal?.ending(execution.ending) ?? execution.ending,
        });
        return "ended";
      }
      if (host.isDraining()) for (const controller of this.unconfirmed) controller.abort();
      if (host.isDraining() && this.calls.size === 0 && !execution.ending) {
        await leave(this.shard, this.lease);
        return "released";
      }
      for (const [step, controller] of this.calls) {
        // A `ready` entry can be read after the try that it announced has begun.
        outbox.withdraw(step);
        if (!step.isUnsafe && !execution.open.has(step.number)) controller.abort();
      }

      const withTries = !execution.ending && !host.isDraining();
      const batch = isCurrent ? outbox.take({ withTries }) : { asks: [], tries: [] };
      const idle = isCurrent && withTries && outbox.isEmpty && this.calls.size === 0 && execution.open.size > 0;
      if (isBehind || idle || this.isPoked || batch.asks.length > 0 || batch.tries.length > 0) {
        const status = await this.exchange(batch, idle);
        if (status !== "running") return status;
      } else {
        this.isResting = true;
        await execution.wakeup.wait();
        this.isResting = false;
      }
    }
  }

  private async exchange(batch: Batch, idle: boolean): Promise<TurnEnd | "running"> {
    const { execution, host } = this;
    const from = execution.received;
    this.isPoked = false;
    const sentAt = Date.now();
    const patches = execution.matching.newPatches.splice(0);
    const { seal } = execution;
    const reply = await advance(this.shard, this.lease, {
      ...(seal?.batch(batch) ?? batch),
      patches: patches.length > 0 ? patches : undefined,
      idle,
      from,
      version: JSON.stringify(host.version),
    });
    if (reply.status !== "running" && reply.status !== "suspended") return reply.status;
    this.length = reply.length;
    execution.receive(from, reply.entries);
    const go = new Set(reply.go);
    const grants = new Map(reply.grants?.map((grant) => [grant.step, seal?.grant(grant) ?? grant]));
    const { mark } = reply;
    const awaited = mark && !this.shard.durability.accepts(mark) ? mark : undefined;
    for (const attempt of batch.tries)
      if (go.has(attempt.step)) this.begin(attempt, grants.get(attempt.step), awaited, sentAt);
    return reply.status;
  }

  /** A call is made only once Redis cannot lose the record that it began, and no kill switch is on. */
  private async isCleared(step: Step, mark: Mark | undefined, controller: AbortController): Promise<boolean> {
    const { signal } = controller;
    this.unconfirmed.add(controller);
    const { host, shard, claimed } = this;
    const checks = Promise.all([
      !mark || shard.durability.confirm(mark).then(({ kind }) => kind === "kept"),
      host.switches.allows(shard, switchesOver(claimed.role, step.capability)),
    ]);
    const passed = await Promise.race([checks.catch(() => [false]), once(signal, "abort").then(() => [false])]);
    this.unconfirmed.delete(controller);
    // Upkeep is about to pause such calls. Until it has, they must not spin.
    if (passed.includes(false)) await sleep(UNCONFIRMED_MS, undefined, { signal }).catch(() => {});
    return !passed.includes(false) && !signal.aborted;
  }

  private begin(attempt: Try, grant: Grant | undefined, awaited: Mark | undefined, sentAt: number): void {
    const step = this.execution.open.get(attempt.step) as Step;
    step.isUnsafe ||= grant?.isUnsafe ?? false;
    const controller = new AbortController();
    this.calls.set(step, controller);
    const seal = this.execution.seal?.ofTry(attempt.step);
    const store = (report: Report): Promise<boolean> => this.report(attempt, report, seal);
    const call = async (): Promise<void> => {
      const callId = `${this.lease.ref.split(".")[1]}.${attempt.step}`;
      const streamer = new Streamer(callId, (progress) =>
        reportProgress(this.shard, this.lease, attempt, seal?.progress(progress) ?? progress),
      );
      const isSafe = (!awaited && this.shard.index === 0) || (await this.isCleared(step, awaited, controller));
      // If this process was frozen for longer than its lease, a person may have had the call made elsewhere since.
      const isStale = step.isUnsafe && Date.now() - sentAt > Math.max(this.host.leaseMs, LEAST_STALE_MS);
      const { late, ...report } =
        isSafe && !isStale
          ? await (step.work as Work).perform(controller.signal, streamer, grant).catch(reportOfFault)
          : UNSENT;
      streamer.stop();
      if (report.pause && step.capability) {
        spreadPause(this.host.store, this.shard, step.capability.name, report.pause.ms).catch(() => {});
      }
      const { event: details, resultSchema } = attempt;
      const isInDoubt = step.isUnsafe && !report.outcome && !report.unsent;
      const isStored = await store(isInDoubt ? { ...report, question: { details, resultSchema } } : report);
      void late
        ?.then((after) => (report.isRunning || after.outcome !== undefined) && store(after))
        .then(this.execution.wakeup.notify);
      this.calls.delete(step);
      if (!isStored || !report.outcome) this.execution.retry(step.number);
      this.execution.wakeup.notify();
    };
    this.host.calls.track(call(), {
      shard: this.shard.index,
      ref: this.lease.ref,
      role: this.claimed.role,
      tenant: this.execution.tenant,
      step,
      controller,
    });
  }

  private async report(attempt: Try, report: Report, seal: TrySeal | undefined): Promise<boolean> {
    this.reporting++;
    try {
      const { position } = await settle(this.shard, this.standing, attempt, seal?.report(report) ?? report);
      // The outcome is parsed from its JSON, so the handler sees now exactly what a replay will see.
      const entry = { step: attempt.step, outcome: JSON.parse(report.outcome ?? "{}") };
      if (position === undefined || !this.execution.receive(position, [entry], { isOwn: true })) this.poke();
      return true;
    } catch (error) {
      this.log().error(
        { err: error, reason: reasonOf(error), step: attempt.step },
        "a call's outcome could not be stored",
      );
      return false;
    } finally {
      this.reporting--;
    }
  }

  /** Forged content ends the instance. Anything else may pass, as a missing key does with the next deploy. */
  private async giveUp(error: unknown): Promise<TurnEnd> {
    if (!isUnopenable(error)) {
      // A failover can lose a run whose start was never acknowledged, and with it all that its turn reads.
      if (!(await readInstance(this.shard, this.lease.ref).catch(() => true))) return "lost";
      this.log().error({ err: error, reason: reasonOf(error) }, "a turn failed");
      return this.park("Its worker met an internal error; see that worker's log. It will be tried again.");
    }
    this.log().error({ code: error.code, reason: error.message }, "stored content was refused");
    if (error.code === "unknown_key") {
      await leave(this.shard, this.lease, { note: JSON.stringify(UNKNOWN_KEY) });
      return "parked";
    }
    const ending = { stopReason: "failed", error: JSON.stringify({ code: error.code, message: TAMPERED }) } as const;
    await leave(this.shard, this.lease, { ending });
    return "ended";
  }

  private async park(note: string): Promise<TurnEnd> {
    const json = JSON.stringify(note);
    await leave(this.shard, this.lease, { note: this.execution.seal?.note(json) ?? json });
    return "parked";
  }
}
