import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Approval, Client, PurserError, RunResult } from "purser";
import { CALL_TOKENS, clockMs } from "./calls.js";
import type { Call } from "./outside.js";

export interface Job {
  /** How many of it there are in each shuffled deck of runs. */
  share: number;
  input?(run: number, isPoison: boolean): unknown;
  budget?: { tokens: number; toolCalls: number };
  /** For a run that ends `done`. `calls` are that run's. */
  isRight(output: unknown, calls: Call[]): boolean;
}

export const AMPLE = { tokens: 50 * CALL_TOKENS, toolCalls: 100 };

const equals = (expected: unknown) => (output: unknown) => isDeepStrictEqual(output, expected);
const isReceiptOf = (step: number) => (output: unknown, calls: Call[]) =>
  calls.some((call) => call.step === step && call.receipt === Number(output));
/** A team goes on without a member whose model kept failing. */
const areResults = (count: number) => (output: unknown, calls: Call[]) =>
  Object.values(output).length === count &&
  Object.values(output).every((result) => result.error || isReceiptOf(2)(result.output, calls));

/** By role. */
export const JOBS: Record<string, Job> = {
  team: { share: 4, input: (run) => `${run}/task`, isRight: areResults(2) },
  peers: {
    share: 3,
    input: (run) => ["a", "b", "c"].map((id) => ({ id, task: `${run}/${id}`, after: id === "c" ? ["a"] : [] })),
    isRight: areResults(3),
  },
  checkout: { share: 6, isRight: isReceiptOf(5) },
  returns: { share: 4, isRight: (output, calls) => output === "rejected" || isReceiptOf(1)(output, calls) },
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
};

export interface Started {
  number: number;
  role: string;
  isPoison?: boolean;
  /** Set once the start has been acknowledged. */
  id?: string;
  result?: RunResult;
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
async function persist<Value>(diary: Diary, giveUp: AbortSignal, attempt: () => Promise<Value>): Promise<Value> {
  for (const from = clockMs(); ; await sleep(200, undefined, { signal: giveUp })) {
    try {
      return await attempt();
    } catch (error) {
      const code = codeOf(error);
      if (["not_replicated", "unknown_approval"].includes(code)) diary.setbacks.push({ code, from, to: clockMs() });
      if (!["redis_unreachable", "redis_full", "not_replicated"].includes(code)) throw error;
    }
  }
}

export async function perform(client: Client, started: Started, diary: Diary, giveUp: AbortSignal): Promise<void> {
  const { number, role, isPoison = false } = started;
  const { input = () => number, budget = AMPLE } = JOBS[role];
  const options = { budget, idempotencyKey: String(number) };
  const run = await persist(diary, giveUp, () => client.start(role, input(number, isPoison), options));
  started.id = run.id;
  // A run that Redis has lost is left for the judge to report.
  started.result = await run.result({ signal: giveUp }).catch(unless("unknown_run"));
}

/** Approves four refunds in five. Of an interrupted call, says what the payment service's records say. */
export async function actAsPerson(client: Client, calls: Call[], diary: Diary, stop: AbortSignal): Promise<void> {
  function decisionOn({ kind, args: { chain, step } }: Approval) {
    if (kind === "tool" && Number.parseInt(chain, 10) % 5 === 0) return { approved: false };
    const made = kind !== "tool" && calls.findLast((call) => call.chain === chain && call.step === step);
    if (made) return { result: made.receipt };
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
