// What must hold of a run, however badly the model answered.
import type { LedgerLine } from "@purser/store/run/streams";
import type { RunResult } from "purser";
import type { Count, MeteredCall } from "./meter.js";

/** Dollars per million tokens. They are made up, so that a money budget has something to count. */
export const PRICE = { input: 1, output: 5 };
/** What a bad answer or a small budget may end a run with. Any other ending is a fault of Purser's or of the test's. */
const EXPECTED_ENDINGS = [
  "done",
  "budget_exhausted",
  "output_cut_off",
  "model_refused",
  "invalid_output",
  "no_progress",
];

export interface Trial {
  name: string;
  budget: { tokens?: number; usd?: number };
  result: Pick<RunResult, "stopReason" | "error">;
  calls: MeteredCall[];
  ledger: Pick<LedgerLine, "kind" | "call" | "amounts" | "estimated">[];
  /** Whether each thing happened that the run is there to try. */
  aims: Record<string, boolean>;
  remark?: string;
}

export const tokensOf = (count?: Count): number => (count ? count.input + count.output : 0);

export function billOf(calls: MeteredCall[]): { tokens: number; usd: number } {
  const total = (side: keyof Count): number => calls.reduce((sum, { count }) => sum + (count?.[side] ?? 0), 0);
  const [input, output] = [total("input"), total("output")];
  return { tokens: input + output, usd: (input * PRICE.input + output * PRICE.output) / 1_000_000 };
}

export const endingOf = ({ result }: Trial): string =>
  result.stopReason === "failed" ? (result.error?.code ?? "no reason") : result.stopReason;

function callProblem(call: MeteredCall, { budget, ledger }: Trial): string | undefined {
  const { hold, count, error, wasKilled } = call;
  if (!hold) return "had no hold";
  if (!count) return "was not counted by the server";
  if (error?.startsWith("HTTP 4")) return `was refused by the server with ${error}`;
  const { tokens, usd } = billOf([call]);
  if (hold.tokens < tokens) return `held ${hold.tokens} tokens and used ${tokens}`;
  if (budget.usd && hold.usd < usd) return `held $${hold.usd} and cost $${usd}`;
  const booked = ledger.find((line) => line.call === hold.call)?.amounts.tokens ?? 0;
  const isRight = wasKilled || error ? booked >= tokens : booked === tokens;
  return isRight ? undefined : `was booked at ${booked} tokens and used ${tokens}`;
}

export function problemsOf(trial: Trial): string[] {
  const { budget, calls, result, aims } = trial;
  const [bill, ending] = [billOf(calls), endingOf(trial)];
  const problems = [
    !EXPECTED_ENDINGS.includes(ending) && `it ended with ${ending}: ${result.error?.message}`,
    calls.length === 0 && "it made no call",
    ...calls.map((call, index) => callProblem(call, trial)?.replace(/^/, `call ${index + 1} `)),
    ...(["tokens", "usd"] as const).map(
      (unit) => bill[unit] > (budget[unit] ?? Infinity) && `it used ${bill[unit]} ${unit} of ${budget[unit]}`,
    ),
    ...Object.entries(aims).map(([aim, isMet]) => !isMet && `it was meant to ${aim}, and did not`),
  ];
  return problems.flatMap((problem) => (problem ? `${trial.name}: ${problem}` : []));
}
