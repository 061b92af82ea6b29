import type { Claim, Evidence, Source } from "@purser/core";
import { stringify } from "safe-stable-stringify";
import { compareText, type Keyer } from "./key.js";

/** Evidence that resolved, or that nothing was given to check. */
export interface Citation extends Evidence {
  trust: number;
  weight: number;
}

export interface Vote<Conclusion = unknown> {
  claim: Claim<Conclusion>;
  confidence: number;
  citations: Citation[];
  /** It cited something, and none of it resolved. */
  unsupported: boolean;
}

/** All the claims for one conclusion. */
export interface Camp<Conclusion = unknown> {
  key: string;
  conclusion: Conclusion;
  votes: Vote<Conclusion>[];
  out?: "unsupported" | "superseded";
}

/** By camp's key. */
export type Scores = Map<string, number>;

/** Everything later follows the order made here, which depends only on what the claims say. */
export function formCamps<Conclusion>(
  claims: readonly Claim<Conclusion>[],
  keyOf: Keyer<Conclusion>,
): Camp<Conclusion>[] {
  const sorted = claims.toSorted(
    (left, right) => compareText(left.agent, right.agent) || compareText(stringify(left) ?? "", stringify(right) ?? ""),
  );
  // Silence about confidence must not beat an honest 0.8.
  const stated = sorted.flatMap(({ confidence }) => confidence ?? []);
  const usual = stated.length > 0 ? sum(stated) / stated.length : 1;

  const camps = new Map<string, Camp<Conclusion>>();
  for (const claim of sorted) {
    const key = keyOf(claim.conclusion);
    const camp = camps.get(key) ?? { key, conclusion: claim.conclusion, votes: [] };
    camps.set(key, camp);
    const citations = (claim.evidence ?? []).map((evidence) => cite(evidence, { trust: 1 }));
    camp.votes.push({ claim, confidence: claim.confidence ?? usual, citations, unsupported: false });
  }
  return [...camps.values()].sort((left, right) => compareText(left.key, right.key));
}

export function weightOf({ trust, recency = 1, verifiability = 1 }: Source): number {
  return round(trust * recency * verifiability);
}

export function cite({ ref, asOf, quote }: Evidence, source: Source): Citation {
  return { ref, asOf, quote, trust: source.trust, weight: weightOf(source) };
}

/** What the claimants said in these citations, without repeats or weights. */
export function distinctEvidence(citations: Citation[]): Map<string, Evidence> {
  return new Map(
    citations.map(({ ref, asOf, quote }) => [
      evidenceKey({ ref, asOf, quote }),
      { ref, ...(asOf !== undefined && { asOf }), ...(quote !== undefined && { quote }) },
    ]),
  );
}

export function evidenceKey({ ref, asOf, quote }: Evidence): string {
  return JSON.stringify([ref, asOf, quote]);
}

export function supportersOf<Conclusion>({ votes }: Camp<Conclusion>): Vote<Conclusion>[] {
  return votes.filter(({ unsupported }) => !unsupported);
}

export function citationsOf({ votes }: Camp): Citation[] {
  return votes.flatMap(({ citations }) => citations);
}

export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/** The first of the items that measure most. */
export function best<Item>(items: Iterable<Item>, measure: (item: Item) => number): Item | undefined {
  let found: { item: Item; size: number } | undefined;
  for (const item of items) {
    const size = measure(item);
    if (!found || size > found.size) found = { item, size };
  }
  return found?.item;
}

/** In binary, 0.9 − 0.7 is above 0.2. Rounding keeps such noise from deciding anything. */
export function round(value: number): number {
  return Math.round(value * 1e9) / 1e9;
}

/** How far the highest score is above the next. */
export function leadOf(scores: Scores): number {
  const [first = 0, second = 0] = [...scores.values()].sort((left, right) => right - left);
  return round(first - second);
}
