import {
  type Agent,
  type ArbitrateOptions,
  type Budget,
  type Context,
  type DelegateOptions,
  DIMENSIONS,
  digest,
  PurserError,
  type Verdict,
} from "@purser/core";
import { inputFor, textOf } from "./briefs.js";
import { isClaim, type Stated, winningClaim } from "./claims.js";
import { failed, finalAmong, isTaskFailure } from "./failures.js";
import type { Brief, Note, Settled, TaskResult } from "./types.js";

/** A growing partial result is written again once it is this much longer, so all its writes cost 5 times the last. */
const GROWTH = 1.25;

const OUTGROWN =
  "a team's results are over limits.payloadBytes, so its partial result lacks the newest; run.outputs() has them all";

export interface CrewSettings {
  role: string;
  inputs: Record<string, (brief: Brief) => unknown>;
  contracts: Record<string, DelegateOptions>;
  arbiter?: ArbitrateOptions<string>;
}

interface Assignment {
  notes?: Note[];
  /** The most that may be carved for it. */
  share?: Budget;
}

/** One instance of a team: its way to its members, to the arbiter and to its partial result. */
export class Crew {
  /** The gravest failure so far after which no work may be done again, by this team or by its caller. */
  finalFailure: ReturnType<typeof finalAmong>;
  private unwritten: (() => unknown) | undefined;
  private writtenSize = 0;
  private hasOutgrownPartial = false;
  private firstFailure: unknown;
  private readonly screenings = new Map<string, Promise<Verdict<string>>>();

  constructor(
    readonly ctx: Context,
    readonly input: unknown,
    readonly settings: CrewSettings,
  ) {}

  inputFor(member: Agent, task: unknown, given: Note[] = []): unknown {
    const { feedback } = this.ctx;
    const map = ownEntry(this.settings.inputs, member.role);
    // Code that expects its task as it is would be broken by prose on a second try.
    const hearsFeedback = feedback !== undefined && (map !== undefined || !member.run);
    const notes = hearsFeedback ? [...given, { from: "feedback", output: feedback }] : given;
    const brief = { input: this.input, task, notes };
    return map ? map(brief) : inputFor(member, brief);
  }

  contractOf({ role }: Agent, share: Budget = {}): DelegateOptions {
    const contract = ownEntry(this.settings.contracts, role) ?? {};
    const budget = { ...contract.budget };
    for (const dimension of DIMENSIONS) {
      const most = share[dimension];
      if (most !== undefined) budget[dimension] = Math.min(most, budget[dimension] ?? most);
    }
    return { ...contract, budget };
  }

  async ask(member: Agent, task: unknown, { notes, share }: Assignment = {}): Promise<unknown> {
    try {
      return await this.ctx.delegate(member, this.inputFor(member, task, notes), this.contractOf(member, share));
    } catch (error) {
      this.note(error);
      throw error;
    }
  }

  private note(error: unknown): void {
    this.finalFailure = finalAmong([this.finalFailure, error]);
  }

  /** To be called before giving out work that may be the same as some that has failed. */
  requireRepeatable(): void {
    if (this.finalFailure) throw this.finalFailure;
  }

  /** As `ask`, but a failure of this task alone is a result. */
  async attempt(member: Agent, task: unknown, assignment: Assignment = {}): Promise<TaskResult> {
    try {
      return { from: member.role, output: await this.ask(member, task, assignment) };
    } catch (error) {
      return this.tolerate(member, error, assignment.share);
    }
  }

  tolerate(member: Agent, error: unknown, share?: Budget): TaskResult<never> {
    this.note(error);
    if (!isTaskFailure(error, this.contractOf(member, share).budget)) throw error;
    return this.fail(member.role, error);
  }

  fail(from: string, error: unknown): TaskResult<never> {
    this.firstFailure ??= error;
    return failed(from, error);
  }

  /** A team none of whose tasks succeeded has failed, for the reason that the first did. */
  requireSuccess(results: TaskResult[]): void {
    if (results.length > 0 && results.every(({ error }) => error)) throw this.firstFailure;
  }

  arbitrate(claims: Stated[], task: unknown, options?: ArbitrateOptions<string>): Promise<Verdict<string>> {
    return this.ctx.arbitrate(claims, { question: textOf(task), ...this.settings.arbiter, ...options });
  }

  /** The leader is an answer only once it is decided. */
  winner(verdict: Verdict<string>, claims: Stated[]): Settled<string> {
    if (verdict.outcome === "decided") return winningClaim(verdict, claims);
    throw new PurserError("undecided", `Team "${this.settings.role}" could not settle its claims. ${verdict.reason}`);
  }

  /** Puts one claim, or the reason why there is none, in the place of several on the same task. */
  async settle<Item extends TaskResult>(
    items: Item[],
    task: unknown,
    options?: ArbitrateOptions<string>,
  ): Promise<(Item | TaskResult)[]> {
    const claims = items.map(({ output }) => output).filter(isClaim);
    // A rival that fails must not carry a claim past the rules, or past the person who confirms what is irreversible.
    const rivals = claims.length + items.filter(({ error }) => error).length;
    if (claims.length === 0 || rivals < 2) return items;
    const verdict = await this.arbitrate(claims, task, options);
    const others = items.filter(({ output }) => !isClaim(output));
    try {
      return [...others, { from: "arbiter", output: this.winner(verdict, claims) }];
    } catch (error) {
      return [...others, this.fail("arbiter", error)];
    }
  }

  /**
   * Notes that a member may see: if they hold one of several claims among `all`, only the verdict.
   * Nobody is asked, as the team has yet to end.
   */
  async screen(notes: Note[], all = notes): Promise<Note[]> {
    const claims = all.map(({ output }) => output).filter(isClaim);
    if (claims.length < 2 || !notes.some(({ output }) => isClaim(output))) return notes;
    // Those who are shown the same claims share one verdict, and one bill for its judge.
    const key = digest(claims);
    const verdict = this.screenings.get(key) ?? this.arbitrate(claims, this.input, { askPerson: false });
    this.screenings.set(key, verdict);
    const { reason } = await verdict;
    return [...notes.filter(({ output }) => !isClaim(output)), { from: "arbiter", output: reason }];
  }

  /** Keeps a partial result that has `size` parts so far. */
  async progress(size: number, read: () => unknown): Promise<void> {
    this.unwritten = read;
    if (size < this.writtenSize * GROWTH) return;
    this.writtenSize = size;
    await this.flush();
  }

  async flush(): Promise<void> {
    const read = this.unwritten;
    this.unwritten = undefined;
    try {
      if (read) await this.ctx.partial(read());
    } catch (error) {
      // Results too large to hand back together may still reduce to an output that is not.
      if ((error as PurserError).code !== "payload_too_large") throw error;
      if (!this.hasOutgrownPartial) this.ctx.log.warn(OUTGROWN);
      this.hasOutgrownPartial = true;
    }
  }
}

/** A role may be called "constructor". */
export function ownEntry<Value>(byRole: Record<string, Value>, role: string): Value | undefined {
  return Object.hasOwn(byRole, role) ? byRole[role] : undefined;
}
