// Compares a run's ledger with the simulator's bill.
import type { LedgerLine } from "@purser/store/run/streams";
import type { Budget } from "purser";
import { totalOf } from "../simulators/bill.js";
import type { Call } from "../simulators/index.js";
import type { Cast } from "./conversation-cast.js";
import { isCallTo } from "./conversation-script.js";

/** Purser rounds a call's tokens and its fees up to a nano-dollar each. */
const ROUNDING = 2;
/** The simulator reckons in floats. */
const NOISE = 0.01;

interface Booked {
  name: string;
  tokens: number;
  nanoUsd: number;
  isEstimate: boolean;
}

/** What each try was booked at, after any correction, the smallest first. */
function bookingsOf(ledger: LedgerLine[]): Booked[] {
  const byCall = new Map<unknown, Booked>();
  for (const { kind, name = "", call, amounts, estimated = false } of ledger) {
    if (kind === "model") byCall.set(call, { name, tokens: 0, nanoUsd: 0, isEstimate: estimated });
    const booked = byCall.get(call);
    if (!booked) continue;
    booked.tokens += amounts.tokens ?? 0;
    booked.nanoUsd += amounts.usd ?? 0;
  }
  return [...byCall.values()].sort((one, other) => one.tokens - other.tokens);
}

const tokensOf = ({ usage }: Call): number => usage.input + usage.output;

/** Parallel calls are booked in any order, so each call takes the smallest booking that is right for it. */
export function auditBooks({ targets }: Cast, budget: Budget, calls: Call[], ledger: LedgerLine[]): string[] {
  const problems = ledger.flatMap((line) => (line.overrun ? `An overrun: ${JSON.stringify(line)}` : []));
  const bill = totalOf(calls);
  if (bill.tokens > (budget.tokens ?? Infinity) || bill.usd * 1e9 > (budget.usd ?? Infinity) * 1e9 + NOISE)
    problems.push(`The bill of ${bill.tokens} tokens and $${bill.usd} passed ${JSON.stringify(budget)}.`);

  const open = bookingsOf(ledger).filter(({ tokens, nanoUsd }) => tokens + nanoUsd > 0);
  const isCompleted = ({ outcome }: Call): boolean => outcome === "completed";
  const broken = calls.filter((call) => !isCompleted(call)).sort((one, other) => tokensOf(other) - tokensOf(one));
  for (const call of [...calls.filter(isCompleted), ...broken]) {
    const index = open.findIndex(({ name, tokens, nanoUsd, isEstimate }) => {
      const [moreTokens, moreUsd] = [tokens - tokensOf(call), nanoUsd - call.usd * 1e9];
      if (!isCallTo(targets[name], call) || moreTokens < 0 || moreUsd < -NOISE) return false;
      return !isCompleted(call) || (!isEstimate && moreTokens === 0 && moreUsd <= ROUNDING);
    });
    if (index >= 0) open.splice(index, 1);
    else if (tokensOf(call) > 0) {
      const { outcome, format, model, usage, usd } = call;
      problems.push(`No booking fits a ${outcome} call of ${format} ${model}: $${usd} for ${JSON.stringify(usage)}`);
    }
  }
  return [...problems, ...open.map((booked) => `No call fits the booking ${JSON.stringify(booked)}`)];
}
