import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Approval, Client, PurserError, Run, RunResult } from "purser";
import { AMPLE, CALL_TOKENS, clockMs } from "./calls.js";
import type { Call } from "./outside.js";
import { OUTAGE_CODES } from "./records.js";

export interface Job {
  /** How many of it there are in each shuffled deck of runs. */
  share: number;
  /** It is dealt only in a round on a cluster. */
  needsCaps?: true;
  /** In such a round, its tenant and thread. */
  names?(run: number): Pick<Started, "tenant" | "thread">;
  input?(run: number, isPoison: boolean): unknown;
  budget?: { tokens: number; toolCalls: number };
  /** It is started with only this much of its budget, and its user gives it the rest. */
  firstTokens?: number;
  /** What its user does while it is live. Each is sent again until it is acknowledged. */
  steer?: ((run: Run, idempotencyKey: string) => Promise<unknown>)[];
  /** It is to begin this long after it is first sent. */
  delayMs?: number;
  /** Its user continues it when it has ended. */
  isContinued?: true;
  /** For a run that ends `done`. `calls` are that run's. */
  isRight(output: unknown, calls: Call[], run: number): boolean;
}

const equals = (expected: unknown) => (output: unknown) => isDeepStrictEqual(output, expected);
const isReceiptOf = (step: number) => (output: unknown, calls: Call[]) =>
  calls.some((call) => call.step === step && call.receipt === Number(output));
/** A team goes on without a member whose model kept failing. */
const areResults = (count: number) => (output: unknown, calls: Call[]) =>
  Object.values(output).length === count &&
  Object.values(output).every((result) =>
    result.error ? OUTAGE_CODES.includes(result.error.code) : isReceiptOf(2)(result.output, calls),
  );

/** A foreman must be told once: of its reader's answer, or of a failure that the provider caused. */
function isReadersNotice(output: string, calls: Call[]): boolean {
  const [[notice, ...others], own] = [JSON.parse(output), calls.filter(({ chain }) => chain.endsWith("/reader"))];
  if (others.length > 0) return false;
  return notice.failure ? own.some(({ answeredAt }) => !answeredAt) : isReceiptOf(2)(notice.result, own);
}

/** By role. */
export const JOBS: Record<string, Job> = {
  team: { share: 4, input: (run) => `${run}/task`, isRight: areResults(2) },
  peers: {
    share: 3,
    input: (run) => ["a", "b", "c"].map((id) => ({ id, task: `${run}/${id}`, after: id === "c" ? ["a"] : [] })),
    isRight: areResults(3),
  },
  checkout: { share: 6, names: (run) => ({ tenant: `shop-${run % 6}` }), isRight: isReceiptOf(5) },
  returns: { share: 4, isRight: (output, calls) => output === "rejected" || isReceiptOf(1)(output, calls) },
  trader: { share: 2, isRight: isReceiptOf(3) },
  foreman: { share: 1, input: (run) => `${run}/task`, isRight: isReadersNotice },
  marathon: { share: 1, isRight: isReceiptOf(39) },
  parser: { share: 2, input: (run, isPoison) => ({ run, isPoison }), isRight: isReceiptOf(1) },
  spenders: {
    share: 3,
    budget: { tokens: 7 * CALL_TOKENS, toolCalls: 3 },
    isRight: equals(Array(6).fill("budget_exhausted")),
  },
  mail: { share: 3, isRight: equals([[1, 2], [1, 2], null]) },
  board: { share: 3, isRight: equals([true, true, 2]) },
  deadlock: { share: 2, isRight: equals(["agent_ended", "deadlock", null]) },
  listener: {
    share: 2,
    firstTokens: 1,
    steer: [
      (run, idempotencyKey) => run.extend({ budget: { tokens: AMPLE.tokens - 1 }, idempotencyKey }),
      (run, idempotencyKey) => run.send(1, { idempotencyKey }),
      (run, idempotencyKey) => run.emit("paid", 2, { idempotencyKey }),
      (run, idempotencyKey) => run.send(3, { idempotencyKey }),
    ],
    isRight: equals([1, 2, 3]),
  },
  resumer: { share: 2, firstTokens: 2 * CALL_TOKENS, isContinued: true, isRight: isReceiptOf(6) },
  counter: { share: 2, isRight: equals("counted") },
  editors: { share: 1, isRight: equals(["ab", "ab", null]) },
  archivist: { share: 1, isRight: equals(true) },
  looper: { share: 2, delayMs: 1_000, isRight: isReceiptOf(2) },
  answerer: { share: 2, input: (run) => run % 7, isRight: ({ square }, _, run) => square === (run % 7) ** 2 },
  // It takes far more CPU than the others, so `play` puts it in at intervals.
  coder: { share: 0, isRight: ({ output, stopped }) => output === (stopped === "lost" ? "a\nb\n" : "a\nb\nc\n") },
  chat: {
    share: 5,
    needsCaps: true,
    // Eight threads at a time last for 5,000 runs of the round, and others begin all through it.
    names: (run) =>
      run % 3
        ? { tenant: `desk-${run % 2}`, thread: `long-${Math.floor(run / 5_000)}-${run % 8}` }
        : { tenant: "desk", thread: `short-${Math.floor(run / 80)}` },
    isRight: (output, calls) => isReceiptOf(2)(output.receipt, calls),
  },
  // With a larger share, those that wait for its rate limit would come to be nearly all of the live runs.
  shopper: {
    share: 1,
    needsCaps: true,
    isRight: (output, calls) => output === "budget_exhausted" || isReceiptOf(4)(output, calls),
  },
};

export interface Started {
  number: number;
  role: string;
  isPoison?: boolean;
  tenant?: string;
  thread?: string;
  at?: Date;
  /** Set once the start has been acknowledged. */
  id?: string;
  /** The ids that further starts with its key were given. */
  echoes?: string[];
  result?: RunResult;
  /** Of the run that `id` continues. */
  earlier?: RunResult;
}

/** What the person decided about one call. */
export interface Permit {
  chain: string;
  step: number;
  kind: "approve" | "retry";
  at: number;
}

/** A client's write that failed for want of the replica, or because a failover lost what it was about. */
export interface Setback {
  code: string;
  from: number;
  to: number;
}

/** What the fleet's users did and were told, apart from their runs. */
export interface Diary {
  permits: Permit[];
  /** The question of each decision that was acknowledged. */
  decisions: Pick<Approval, "id" | "runId">[];
  setbacks: Setback[];
}

const codeOf = (error: unknown): string => (error as PurserError).code;
const unless = (code: string) => (error: unknown) => (codeOf(error) === code ? undefined : Promise.reject(error));

/** Tries again through an outage, a full Redis or a replica that is behind, as a caller is told to. */
export async function persist<Value>(diary: Diary, giveUp: AbortSignal, attempt: () => Promise<Value>): Promise<Value> {
  for (const from = clockMs(); ; await sleep(200, undefined, { signal: giveUp })) {
    try {
      return await attempt();
    } catch (error) {
      const code = codeOf(error);
      if (["not_replicated", "unknown_approval"].includes(code)) diary.setbacks.push({ code, from, to: clockMs() });
      if (!["redis_unreachable", "redis_full", "not_replicated", "storage_unreachable"].includes(code)) throw error;
    }
  }
}

interface Habits {
  /** Runs have tenants and threads. */
  hasNames?: boolean;
  /** A second client, which sends their keys again. */
  twin?: Client;
}

/** Starts runs, as the fleet's users do. */
export class Users {
  readonly runs: Started[] = [];
  /** Each thread's last start. The next waits for its answer, so that their order is known. */
  private readonly lastStarts = new Map<string, Promise<unknown>>();

  constructor(
    private readonly client: Client,
    private readonly diary: Diary,
    private readonly giveUp: AbortSignal,
    private readonly habits: Habits,
  ) {}

  /** Resolves when the run has ended. */
  async perform(role: string, isPoison?: true): Promise<Started> {
    const number = this.runs.length;
    const started: Started = { number, role, isPoison, ...(this.habits.hasNames && JOBS[role].names?.(number)) };
    if (JOBS[role].delayMs) started.at = new Date(Date.now() + JOBS[role].delayMs);
    this.runs.push(started);
    const starting = Promise.resolve(this.lastStarts.get(started.thread)).then(() => this.start(started));
    if (started.thread) this.lastStarts.set(started.thread, starting);
    const run = await starting;
    // Each key of the round's first half is sent again twice, and the later of those come after the growth.
    const earlier = this.runs[number >> 1];
    if (earlier.id) await this.echo(earlier);
    const { steer = [], isContinued } = JOBS[role];
    for (const [at, act] of steer.entries()) await this.persist(() => act(run, String(at)));
    const result = await this.resultOf(run);
    if (!result || !isContinued) return Object.assign(started, { result });
    const next = await this.persist(() => run.continue({ budget: AMPLE }));
    Object.assign(started, { id: next.id, earlier: result });
    return Object.assign(started, { result: await this.resultOf(next) });
  }

  private persist<Value>(attempt: () => Promise<Value>): Promise<Value> {
    return persist(this.diary, this.giveUp, attempt);
  }

  /** A run that Redis has lost is left for the judge to report. */
  private resultOf(run: Run): Promise<RunResult | undefined> {
    return this.persist(() => run.result({ signal: this.giveUp })).catch(unless("unknown_run"));
  }

  private async start(started: Started) {
    const isRaced = started.thread || started.number % 4 === 0;
    const [run] = await Promise.all([this.send(this.client, started), isRaced && this.echo(started)]);
    started.id = run.id;
    return run;
  }

  private async echo(started: Started): Promise<void> {
    if (!this.habits.twin) return;
    const { id } = await this.send(this.habits.twin, started);
    started.echoes = [...(started.echoes ?? []), id];
  }

  private send(client: Client, { number, role, isPoison = false, tenant, thread, at }: Started) {
    const { input = () => number, budget = AMPLE, firstTokens: tokens = budget.tokens } = JOBS[role];
    const options = { budget: { ...budget, tokens }, tenant, thread, at, idempotencyKey: String(number) };
    return this.persist(() => client.start(role, input(number, isPoison), options));
  }
}

/** Approves four refunds in five. Of an interrupted call, says what the payment service's records say. */
export async function actAsPerson(client: Client, calls: Call[], diary: Diary, stop: AbortSignal): Promise<void> {
  function decisionOn({ kind, args: { chain, step } }: Approval) {
    if (kind === "tool" && Number.parseInt(chain, 10) % 5 === 0) return { approved: false };
    const made = kind !== "tool" && calls.findLast((call) => call.chain === chain && call.step === step);
    if (made) return { result: made.taskId ? { state: "working", taskId: made.taskId } : made.receipt };
    diary.permits.push({ chain, step, kind: kind === "tool" ? "approve" : "retry", at: clockMs() });
    return kind === "tool" ? { approved: true } : { retry: true as const };
  }
  async function answer(question: Approval): Promise<void> {
    const [{ id, runId }, decision] = [question, decisionOn(question)];
    await persist(diary, stop, () => client.approvals.decide(id, decision));
    diary.decisions.push({ id, runId });
  }
  for (; !stop.aborted; await sleep(100)) {
    const questions = await persist(diary, stop, () => client.approvals.list());
    // A failover can lose a question before its answer is acknowledged. It is then asked again.
    await Promise.all(questions.map((question) => answer(question).catch(unless("unknown_approval"))));
  }
}
