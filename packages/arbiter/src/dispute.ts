import type { ArbiterOptions, Verdict } from "@purser/core";
import { best, type Camp, type Citation, type Scores } from "./camps.js";
import { dateOf } from "./classify.js";
import { isJson } from "./input.js";
import type { Keyer } from "./key.js";

/** What only a run can give the arbiter. */
export interface Runtime<Conclusion = unknown> {
  /** So that there can be a warning if a claimant shares it. */
  judgeModel?: string;
  /** The last rung. Given the verdict so far; resolves with the conclusion, or `undefined` to leave it open. */
  person?: (verdict: Verdict<Conclusion>) => Promise<{ conclusion: Conclusion } | undefined>;
}

/** What is known so far on one climb of the ladder. */
export interface Dispute<Conclusion> {
  readonly options: ArbiterOptions<Conclusion>;
  readonly judgeModel: string | undefined;
  readonly keyOf: Keyer<Conclusion>;
  readonly camps: Camp<Conclusion>[];
  /** Whether refs are checked. If not, the claims are opinions. */
  readonly weighsEvidence: boolean;
  readonly warnings: string[];
  conflict: Verdict["conflict"];
  scores: Scores;
  groupthinkSuspected: boolean;
  consulted?: { key: string; citation: Citation };
}

export type Ground =
  | "agreement"
  | "rule"
  | "resolved"
  | "newer"
  | "evidence"
  | "consulted"
  | "confidence"
  | "standing"
  | "judge"
  | "judge_unquoted"
  | "person";
export type Obstacle =
  "rule_failed" | "unchecked" | "unresolved" | "not_fact" | "groupthink" | "close" | "irreversible";

export type Finding<Conclusion> = { leader: Camp<Conclusion> } & (
  | { outcome: "decided"; why: Ground }
  | { outcome: "needs_human"; why: Obstacle }
  | { outcome: "reask"; why: "basis" }
);

/** The camp for a conclusion from a rule, a source or a person. It has no votes if nobody claimed it. */
export function campFor<Conclusion>({ camps, keyOf }: Dispute<Conclusion>, conclusion: Conclusion): Camp<Conclusion> {
  const key = keyOf(conclusion);
  return camps.find((camp) => camp.key === key) ?? { key, conclusion, votes: [] };
}

/** The highest score. A tie goes to the newer evidence, then to more claims, then to the key that sorts first. */
export function leaderOf<Conclusion>(camps: Camp<Conclusion>[], scores: Scores): Camp<Conclusion> {
  const measures: ((camp: Camp) => number)[] = [
    ({ key }) => scores.get(key) ?? 0,
    (camp) => dateOf(camp)?.fromMs ?? -Infinity,
    ({ votes }) => votes.length,
  ];
  let tied = camps;
  for (const measure of measures) {
    const most = best(tied.map(measure), (size) => size);
    tied = tied.filter((camp) => measure(camp) === most);
  }
  const [leader] = tied;
  if (!leader) throw new RangeError("A dispute has at least one side.");
  return leader;
}

/** A hook's `null` means "nothing", unless it is what someone claimed. */
export function isAnswer<Conclusion>({ camps }: Dispute<Conclusion>, said: Conclusion | undefined): said is Conclusion {
  return said === null ? camps.some(({ conclusion }) => conclusion === null) : isJson(said);
}
