// Decides from the records of a round whether a promise was broken. It does no I/O.
import { isDeepStrictEqual } from "node:util";
import { AMPLE, CARVED_TOKENS } from "./calls.js";
import type { Spell } from "./crew.js";
import { badVisits, type Visit } from "./guests.js";
import { judgeReadings, type Readings } from "./judge-readings.js";
import { judgeShared } from "./judge-shared.js";
import { type Diary, JOBS, type Permit, type Started } from "./load.js";
import type { Call } from "./outside.js";
import { AFTERMATH_MS, groupBy, OUTAGE_CODES, placeOf, runNumberOf, tokensOf } from "./records.js";
import { badTicks, type Scheduled } from "./schedules.js";

/** What Redis has of a run when the round is over. */
export interface Ending {
  /** The stop reason of each `end` event, the agent of each `agent_end`, and the question of each `decision`. */
  run: string[];
  agents: string[];
  decisions: string[];
  output: unknown;
}

export interface Evidence extends Diary {
  /** In order of receipt. */
  calls: Call[];
  spells: Spell[];
  /** When the replica was behind or away. That alone excuses no repeat. */
  lags: Spell[];
  freezes: Spell[];
  /** How many tokens of the model `dear` the fleet's cap pays for. */
  cappedTokens: number;
  /** What Redis still held for a run, when all had ended. */
  held: string[];
  runs: Started[];
  /** By run id. */
  endings: Map<string, Ending>;
  readings: Readings;
  scheduled: Scheduled;
  visits: Visit[];
  doctor: string[];
  complaints: string[];
}

export interface Violation {
  rule:
    | "budget"
    | "effect"
    | "repeat"
    | "ending"
    | "lost"
    | "refusal"
    | "poison"
    | "output"
    | "done"
    | "key"
    | "thread"
    | "cap"
    | "rate"
    | "held"
    | "calls"
    | "index"
    | "memory"
    | "reuse"
    | "schedule"
    | "webhook"
    | "guest"
    | "doctor"
    | "process";
  detail: string;
}

const MIN_DONE = 0.9;
/** The only failures that the faults can cause. Which runs may end as `crash_loop` is a rule of its own. */
const EXCUSED_CODES = [...OUTAGE_CODES, "crash_loop"];
const UNSAFE = ["wire", "refund", "mcp_wire", "a2a_wire"];

function* overspending({ role, result, earlier }: Started, calls: Call[]): Generator<string> {
  const { budget = AMPLE } = JOBS[role];
  const used = { tokens: tokensOf(calls), toolCalls: calls.filter(({ name }) => name !== "model").length };
  for (const [dimension, amount] of Object.entries(used)) {
    if (amount > budget[dimension]) yield `used ${amount} ${dimension} of ${budget[dimension]}`;
    const booked = result?.budget[dimension].spent + (earlier?.budget[dimension].spent ?? 0);
    const limit = result?.budget[dimension].limit;
    if (limit > budget[dimension]) yield `was given ${budget[dimension]} ${dimension}, and has a limit of ${limit}`;
    if (amount > booked) yield `used ${amount} ${dimension}, and booked ${booked}`;
  }
  const carved = tokensOf(calls.filter(({ chain }) => chain.endsWith("/carved")));
  if (carved > CARVED_TOKENS) yield `has a child that used ${carved} tokens of ${CARVED_TOKENS}`;
}

function* badEffects(tries: Call[], permits: Permit[]): Generator<string> {
  const [{ name, at }] = tries;
  if (name === "pay" && new Set(tries.map(({ idempotencyKey }) => idempotencyKey)).size > 1) {
    yield "was paid under two idempotency keys";
  }
  const retries = permits.filter(({ kind }) => kind === "retry").length;
  if (UNSAFE.includes(name) && tries.length > 1 + retries) yield `had its effect ${tries.length} times`;
  if (name === "refund" && !permits.some((permit) => permit.kind === "approve" && permit.at < at)) {
    yield "was made without approval";
  }
}

const wasUpset = (spells: Spell[], pids: Spell["pid"][], since: number, until: number): boolean =>
  spells.some(({ pid, from, to }) => pids.includes(pid) && from < until && to + AFTERMATH_MS > since);

/** The calls that were made near a fault, so that their repeat would be excused. If nearly all are, that rule is blind. */
export const excusable = ({ calls, spells }: Evidence): Call[] =>
  calls.filter(({ pid, at, answeredAt = at }) => wasUpset(spells, [pid, undefined], at, answeredAt));

/**
 * A call that was answered may be made again only if a fault came between it and its record. Once the next call has
 * cited it, it is on record. Then the only excuse is that of a worker which was let go ahead, and stopped before it did.
 */
function* repeats(tries: Call[], next: Call | undefined, { calls, spells }: Evidence): Generator<string> {
  if (new Set(tries.map(({ after }) => after)).size > 1) yield "followed from two different answers to the step before";
  const cited = calls[tries[0].after - 1];
  const possibleAt = cited?.at ?? tries[0].at - AFTERMATH_MS;
  for (const [index, again] of tries.entries()) {
    const first = tries.slice(0, index).findLast(({ answeredAt }) => answeredAt);
    if (!first) continue;
    const wasRecorded = next !== undefined && next.at < again.at;
    const suspects = wasRecorded ? [again.pid] : [first.pid, again.pid, undefined];
    const until = wasRecorded ? next.at : again.at;
    if (wasUpset(spells, suspects, possibleAt, until)) continue;
    const when = wasRecorded ? "after it was recorded" : "with no fault to explain it";
    yield `was answered to ${first.pid}, and made again by ${again.pid} ${Math.round(again.at - first.at)} ms later, ${when}`;
  }
}

function* badEndings({ id, result }: Started, { endings }: Evidence): Generator<string> {
  if (!result) return yield "did not end";
  const { run = [], agents = [] } = endings.get(id) ?? {};
  if (String(run) !== result.stopReason) yield `gave ${result.stopReason}, and its end events are [${run}]`;
  const expected = result.agents.map((agent) => agent.id).sort();
  if (String(agents.toSorted()) !== String(expected)) yield `has the agents ${expected}, and ended ${agents}`;
  if (result.error && !EXCUSED_CODES.includes(result.error.code)) yield `ended with ${JSON.stringify(result.error)}`;
}

/** What a client was told must still be true at the end, whatever became of the primary. */
function* losses({ id, result }: Started, decided: string[], { endings }: Evidence): Generator<string> {
  if (!id) return;
  const ending = endings.get(id);
  if (!ending) return yield "was acknowledged, and Redis does not have it";
  for (const [index, question] of decided.entries()) {
    if (decided.indexOf(question) < index) yield `asked ${question} again after its decision was acknowledged`;
    else if (result && !ending.decisions.includes(question)) yield `lacks the acknowledged decision on ${question}`;
  }
  if (result && !isDeepStrictEqual(result.output, ending.output)) {
    yield `gave ${JSON.stringify(result.output)}, and now has ${JSON.stringify(ending.output)}`;
  }
}

function* misplacedBlame({ isPoison, result }: Started): Generator<string> {
  if (!result) return;
  const code = result.error?.code;
  if (isPoison && code !== "crash_loop") yield `is poison, and ended as ${code ?? result.stopReason}`;
  // A team goes on without a member that failed, and has the member's error in its output.
  if (!isPoison && JSON.stringify(result).includes("crash_loop")) yield "is harmless, and met crash_loop";
}

function* falseAlarms({ setbacks, lags }: Evidence): Generator<string> {
  for (const { code, from, to } of setbacks) {
    if (!lags.some((lag) => lag.from < to && lag.to > from)) yield `got ${code} while the replica was keeping up`;
  }
}

export function judge(evidence: Evidence): Violation[] {
  const { calls, runs, endings } = evidence;
  const violations: Violation[] = [];
  function report(rule: Violation["rule"], subject: string, details: Iterable<string>): void {
    for (const detail of details) violations.push({ rule, detail: `${subject} ${detail}`.trim() });
  }

  const inOrder = calls.toSorted((one, other) => one.at - other.at);
  const [byPlace, permits] = [groupBy(inOrder, placeOf), groupBy(evidence.permits, placeOf)];
  for (const [place, tries] of byPlace) {
    const [{ chain, step, name }] = tries;
    report("effect", `${place} (${name})`, badEffects(tries, permits.get(place) ?? []));
    const next = byPlace.get(placeOf({ chain, step: step + 1 }))?.[0];
    report("repeat", `${place} (${name})`, repeats(tries, next, evidence));
  }

  const byRun = groupBy(calls, runNumberOf);
  const decisions = groupBy(evidence.decisions, ({ runId }) => runId);
  for (const run of runs) {
    const [subject, own] = [`run ${run.number} (${run.role}, ${run.id})`, byRun.get(run.number) ?? []];
    report("budget", subject, overspending(run, own));
    report("ending", subject, badEndings(run, evidence));
    const decided = decisions.get(run.id)?.map(({ id }) => id) ?? [];
    report("lost", subject, losses(run, decided, evidence));
    report("poison", subject, misplacedBlame(run));
    if (run.result?.stopReason === "done" && !JOBS[run.role].isRight(run.result.output, own, run.number)) {
      report("output", subject, [`answered ${JSON.stringify(run.result.output)}`]);
    }
  }
  const starts = runs.length + runs.filter(({ earlier }) => earlier).length + evidence.scheduled.runIds.length;
  if (endings.size !== starts) report("ending", "Redis", [`has ${endings.size} runs for ${starts} starts`]);
  report("schedule", "", badTicks(evidence.scheduled, endings));
  report("guest", "", badVisits(evidence.visits));
  report("refusal", "A client", falseAlarms(evidence));
  const harmless = runs.filter(({ isPoison }) => !isPoison);
  const done = harmless.filter(({ result }) => result?.stopReason === "done").length;
  if (done < MIN_DONE * harmless.length) report("done", "only", [`${done} of ${harmless.length} runs ended done`]);
  report("doctor", "", evidence.doctor);
  report("process", "", evidence.complaints);
  return [...violations, ...judgeShared(evidence), ...judgeReadings(evidence)];
}
