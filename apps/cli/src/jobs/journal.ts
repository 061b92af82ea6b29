import { randomUUID } from "node:crypto";
import { appendFileSync, createReadStream, fdatasyncSync, ftruncateSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { syncToDisk } from "@purser/control";
import { type Amounts, type Dimension, PurserError, toAmounts } from "@purser/core";
import { rawLines } from "../raw-lines.js";
import { Costs, type Limits } from "./budget.js";
import type { Outcome } from "./outcome.js";

const FORMAT = 1;

/** What a batch's runs have in common. Results for one subject are no answers for another. */
export interface Subject {
  fleet: string;
  role: string;
  tenant?: string;
}

/** One run of one line. */
export interface Attempt {
  key: string;
  line: number;
  idempotencyKey: string;
  share: Amounts;
  /** The dimensions in which a larger share could be had. Its calls are then refused, and not cut short. */
  growable?: Partial<Record<Dimension, boolean>>;
  limits: Limits;
  runId?: string;
  /** In a study: a hash of the fleet's code. */
  code?: string;
  /** In a study: the run that this one goes on from, and what the job has cost up to the end of that. */
  after?: { runId: string; spent: Amounts };
}

export interface Ended extends Attempt {
  outcome: Outcome;
  /** The batch cancelled it, as its line had gone. It counts as spend, but not as a result. */
  isWithdrawn?: boolean;
}

type Entry = { format: number; subject: Subject; total: Amounts } | Attempt | Ended;

/** A batch's memory: each attempt, written before its run starts, once it has an id, and when it has ended. */
export class Journal {
  costs = new Costs();
  /** By key: the attempts that have not ended. */
  readonly open = new Map<string, Attempt>();
  /** By key: where the newest ending is in the file. Results stay on disk. */
  private readonly endings = new Map<string, [offset: number, length: number]>();
  /** By key: the runs of a line that is not done, oldest first. `null` is one whose id was never learned. */
  private readonly unfinished = new Map<string, (string | null)[]>();
  private subject: Subject | undefined;
  private total: Amounts = {};
  private size = 0;
  private failure: unknown;

  private constructor(
    readonly path: string,
    private readonly fd: number,
  ) {}

  static async load(path: string): Promise<Journal> {
    const journal = new Journal(path, openSync(path, "a+", 0o600));
    let line = 0;
    for await (const { bytes, isTerminated } of rawLines(createReadStream(path))) {
      // Nothing was done on the strength of a line that a crash cut short.
      if (!bytes || !isTerminated) break;
      line++;
      try {
        journal.apply(JSON.parse(bytes.toString()), bytes.length + 1);
      } catch (error) {
        if (error instanceof PurserError) throw error;
        throw journal.refusal(`is damaged at line ${line}. Restore it, or begin again with another --out.`);
      }
    }
    ftruncateSync(journal.fd, journal.size);
    await syncToDisk(dirname(path));
    return journal;
  }

  get isEmpty(): boolean {
    return this.endings.size + this.open.size === 0;
  }

  /** Gives the total in force. What is not given stays as it was, or a forgotten flag would spend without limit. */
  resume(subject: Subject, { tokens = this.total.tokens, usd = this.total.usd }: Amounts): Amounts {
    if (!this.isEmpty && JSON.stringify(this.subject) !== JSON.stringify(subject)) {
      throw this.refusal(`is of runs for ${JSON.stringify(this.subject)}. Give the same, or another --out.`);
    }
    this.append({ format: FORMAT, subject, total: { tokens, usd } });
    return this.total;
  }

  /** Forgets all that it has, for a command that begins afresh. Gives the ids of the runs that were in flight. */
  clear(): string[] {
    const inFlight = [...this.open.values()].flatMap(({ runId }) => runId ?? []);
    ftruncateSync(this.fd, 0);
    for (const known of [this.open, this.endings, this.unfinished]) known.clear();
    [this.costs, this.total, this.size] = [new Costs(), {}, 0];
    return inFlight;
  }

  begin(job: Omit<Attempt, "idempotencyKey">): Attempt {
    const attempt = { ...job, idempotencyKey: `batch:${randomUUID()}` };
    this.append(attempt);
    return attempt;
  }

  append(entry: Entry): void {
    // After half a line, another would damage the file for good.
    if (this.failure) throw this.failure;
    const bytes = Buffer.from(`${JSON.stringify(entry)}\n`);
    try {
      appendFileSync(this.fd, bytes);
      fdatasyncSync(this.fd);
    } catch (error) {
      this.failure = error;
      throw error;
    }
    this.apply(entry, bytes.length);
  }

  runsOf(key: string): readonly (string | null)[] {
    return this.unfinished.get(key) ?? [];
  }

  endingOf(key: string): Ended | undefined {
    const place = this.endings.get(key);
    if (!place) return undefined;
    const [position, length] = place;
    const bytes = Buffer.allocUnsafe(length);
    readSync(this.fd, bytes, { position });
    return JSON.parse(bytes.toString());
  }

  private apply(entry: Entry, length: number): void {
    if ("format" in entry) {
      if (entry.format > FORMAT) throw this.refusal("was written by a later version of Purser. Upgrade Purser.");
      this.subject = entry.subject;
      this.total = entry.total;
    } else if ("outcome" in entry) {
      const { spent, stopReason, runId } = entry.outcome;
      this.costs.add(toAmounts(spent, "A run's spend"), stopReason === "done");
      this.open.delete(entry.key);
      if (stopReason === "done") this.unfinished.delete(entry.key);
      else if (stopReason !== "invalid") this.unfinished.set(entry.key, [...this.runsOf(entry.key), runId]);
      if (!entry.isWithdrawn) this.endings.set(entry.key, [this.size, length]);
    } else {
      this.open.set(entry.key, entry);
    }
    this.size += length;
  }

  private refusal(problem: string): PurserError {
    return new PurserError("invalid_input", `"${this.path}" ${problem}`);
  }
}
