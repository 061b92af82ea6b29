import { type Client, GROWABLE, openClient, type StartOptions, startSuccessor } from "@purser/client";
import { type Amounts, PurserError, type RunResult } from "@purser/core";
import type { Store } from "@purser/store/store";
import type { BatchBudget } from "./budget.js";
import type { Attempt, Ended, Journal } from "./journal.js";
import type { Line } from "./lines.js";
import { invalid, lost, type Outcome, type Shortfall, shortfallOf, toBudget, wasFree } from "./outcome.js";

/** A start that is refused with one of these is the fault of its job alone. */
const BAD_INPUT = new Set(["invalid_input", "payload_too_large", "payload_too_deep", "not_json"]);
/** One job that cannot begin on all that is left may just be large. This many in a row mean that the money has run out. */
const MAX_REFUSALS = 3;

/** Something that a role is to do. It may take several runs, and several commands. */
export interface Job extends Line, Pick<Attempt, "code"> {
  role: string;
  options: StartOptions;
  /** Set for a job that serves another, as a judge's does. It goes first, in that fleet, and on a share of the total. */
  helper?: Store;
}

/** A further run of a job that has ended. */
export interface Sequel extends Pick<Attempt, "after"> {
  /** The smallest share that would be of use to it. */
  least: Amounts;
}

/** Where the commands differ. */
export interface Rules {
  /** Nothing, if the job's result stands. `isNew` unless an earlier command saw it end. */
  sequelOf(ended: Ended, known: { job: Job; isNew: boolean; budget: BatchBudget }): Sequel | undefined;
  /** The runs whose finished calls this attempt reuses, oldest first. */
  predecessorsOf(attempt: Attempt): readonly (string | null)[];
  /** What the journal is to keep of a run. */
  keep(result: RunResult, store: Store): Outcome | Promise<Outcome>;
}

export type Settled = Ended & { isNew: boolean };

interface RunnerOptions {
  store: Store;
  journal: Journal;
  budget: BatchBudget;
  rules: Rules;
  lanes: number;
  /** Once it aborts, nothing more is started or written. */
  signal: AbortSignal;
}

interface Admission {
  attempt: Attempt;
  /** Its share is less than it should be, because that is all there is. */
  isLast?: boolean;
}

interface Waiter {
  job: Job;
  sequel: Sequel;
  admit(admission: Admission | undefined): void;
}

/** No share can pay for the job's call in full, but on all that is left the call is made with a lower output limit. */
export function needsAll({ growable, outcome }: Ended, shortfall: Shortfall, budget: BatchBudget): boolean {
  const wasHeldBack = shortfall.isElastic && growable?.[shortfall.dimension] === true;
  return wasHeldBack && wasFree(outcome) && budget.cannotCover(shortfall);
}

/** Takes jobs to their results, under one budget, and so that a later command can go on from any point. */
export class Runner {
  isOutOfMoney = false;
  /** For a share, in turn. */
  private readonly waiting: Waiter[] = [];
  /** By key: the runs that an earlier command left in flight. */
  private readonly rejoined = new Map<string, Promise<Settled | undefined>>();
  private readonly clients = new Map<Store, Client>();
  private refusals = 0;

  constructor(private readonly options: RunnerOptions) {}

  /** Call it first. Takes up the runs in flight, whose shares others may be waiting for. It cancels those of no job in `wanted`. */
  async rejoin(wanted: Iterable<Job> | AsyncIterable<Job>): Promise<void> {
    const { open } = this.options.journal;
    if (open.size === 0) return;
    const jobs = new Map<string, Job>();
    for await (const job of wanted) if (open.has(job.key)) jobs.set(job.key, job);
    for (const attempt of [...open.values()]) {
      const job = jobs.get(attempt.key);
      const flight = job ? this.pursue(job, { attempt }) : this.withdraw(attempt);
      // `each` reports it.
      flight.catch(() => {});
      this.rejoined.set(attempt.key, flight);
    }
  }

  /** For runs that are in no journal any more, and would go on spending. */
  async cancel(runIds: string[]): Promise<void> {
    for (const id of runIds) {
      await this.clientOf(this.options.store)
        .run(id)
        .cancel()
        .catch((error: PurserError) => {
          if (error.code !== "unknown_run") throw error;
        });
    }
  }

  /** Works on as many items at once as there may be runs. It reads no further ahead than that. */
  async each<Item>(items: AsyncIterable<Item>, work: (item: Item) => Promise<void>): Promise<void> {
    const lanes = Array.from({ length: this.options.lanes }, async () => {
      for await (const item of items) {
        this.options.signal.throwIfAborted();
        await work(item);
      }
    });
    await Promise.all([...lanes, ...this.rejoined.values()]);
  }

  /** The job's result: one that stands, or that of a new run. There is none if the money did not reach to a first run. */
  async settle(job: Job): Promise<Settled | undefined> {
    const { journal, rules, budget } = this.options;
    const flight = this.rejoined.get(job.key);
    const rejoined = flight && (await flight);
    // One that was begun under other code is judged as an earlier command's result is.
    if (rejoined && (rejoined.code ?? job.code) === job.code) return rejoined;
    const earlier = journal.endingOf(job.key);
    const sequel = earlier ? rules.sequelOf(earlier, { job, isNew: false, budget }) : { least: {} };
    const admission = sequel && (await this.queue(job, sequel, job.helper !== undefined));
    return admission ? this.pursue(job, admission) : earlier && { ...earlier, isNew: false };
  }

  private async pursue(job: Job, { attempt, isLast }: Admission): Promise<Settled> {
    const { journal, rules, budget, signal } = this.options;
    const ended = { ...attempt, outcome: await this.finish(attempt, job) };
    signal.throwIfAborted();
    journal.append(ended);
    this.learn(ended, isLast);
    const sequel = rules.sequelOf(ended, { job, isNew: true, budget });
    if (!sequel) this.admitWaiting();
    const admission = sequel && (await this.queue(job, sequel, true));
    return admission ? this.pursue(job, admission) : { ...ended, isNew: true };
  }

  private async withdraw(attempt: Attempt): Promise<undefined> {
    const outcome = await this.finish(attempt, undefined);
    this.options.signal.throwIfAborted();
    this.options.journal.append({ ...attempt, outcome, ...(outcome.stopReason !== "done" && { isWithdrawn: true }) });
    this.admitWaiting();
  }

  private queue(job: Job, sequel: Sequel, goesFirst: boolean): Promise<Admission | undefined> {
    return new Promise((admit) => {
      this.waiting[goesFirst ? "unshift" : "push"]({ job, sequel, admit });
      this.admitWaiting();
    });
  }

  private admitWaiting(): void {
    for (let next = this.waiting[0]; next && !this.options.signal.aborted; next = this.waiting[0]) {
      const admission = this.consider(next);
      if (admission === "wait") return;
      this.waiting.shift();
      next.admit(admission);
    }
  }

  private consider({ job, sequel: { least, after } }: Waiter): Admission | "wait" | undefined {
    const { journal, budget } = this.options;
    const out = [...journal.open.values()].map(({ share }) => share);
    if (this.refusals >= MAX_REFUSALS && !this.isOutOfMoney) {
      // A run in flight may yet show that jobs can be done.
      if (out.length > 0) return "wait";
      this.isOutOfMoney = true;
    }
    // What is left may be too little for a run, and enough to judge one that has been paid for.
    if (this.isOutOfMoney && !job.helper) return undefined;
    const limits = job.helper ? { ...budget.limits, each: {} } : budget.limits;
    const offer = budget.offer(out, least, limits.each);
    if (offer.kind === "wait") return "wait";
    if (offer.kind === "empty") this.isOutOfMoney = true;
    if (offer.kind !== "share") return undefined;
    const { share, growable, isLast } = offer;
    // Written before the start. In the other order, a crash would leave a run that spends and is in nobody's books.
    const attempt = journal.begin({ key: job.key, line: job.line, code: job.code, share, growable, limits, after });
    return { attempt, isLast };
  }

  /** Starts the attempt's run, unless it has been started, and awaits its end. With no job, it cancels it. */
  private async finish(attempt: Attempt, job: Job | undefined): Promise<Outcome> {
    const { journal, rules, signal } = this.options;
    const store = job?.helper ?? this.options.store;
    let { runId } = attempt;
    try {
      if (!runId && job) {
        runId = await this.start(store, attempt, job);
        // A key is deleted with its run. Without the id, a late resume would start the job again on the same share.
        journal.append({ ...attempt, runId });
      }
      if (!runId) return lost(runId, attempt.share);
      const run = this.clientOf(store).run(runId);
      if (!job) await run.cancel();
      return await rules.keep(await run.result({ signal }), store);
    } catch (error) {
      if (error instanceof PurserError && error.code === "unknown_run") return lost(runId, attempt.share);
      if (error instanceof PurserError && BAD_INPUT.has(error.code)) return invalid(error);
      throw error;
    }
  }

  private start(store: Store, attempt: Attempt, { role, input, options: own }: Job): Promise<string> {
    const { idempotencyKey, share, growable } = attempt;
    const options = { ...own, idempotencyKey, budget: { ...own.budget, ...toBudget(share) }, [GROWABLE]: growable };
    const earlier = this.options.rules.predecessorsOf(attempt);
    if (earlier.length > 0) return startSuccessor(store, earlier, { role, input, options });
    return this.clientOf(store)
      .start(role, input, options)
      .then(({ id }) => id);
  }

  /** Kept, as a client reads the fleet's registration only once. */
  private clientOf(store: Store): Client {
    const client = this.clients.get(store) ?? openClient(store);
    this.clients.set(store, client);
    return client;
  }

  /** What an ending says of the money that is left, and of the shares that later runs need. */
  private learn(ended: Ended, isLast = false): void {
    const { outcome, share } = ended;
    if (outcome.stopReason === "done") this.refusals = 0;
    if (outcome.stopReason !== "budget_exhausted") return;
    if (outcome.error?.cap) this.isOutOfMoney = true;
    const shortfall = shortfallOf(outcome, share);
    if (!shortfall) return;
    const { budget } = this.options;
    if (isLast && shortfall.isNearEnd && !wasFree(outcome)) this.isOutOfMoney = true;
    if (needsAll(ended, shortfall, budget)) return;
    if (wasFree(outcome) && budget.cannotCover(shortfall)) this.refusals++;
    budget.makeRoomFor(shortfall);
  }
}
