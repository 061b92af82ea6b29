import type { Standing } from "@purser/core";
import { best, type Camp, round, type Scores, sum, supportersOf, type Vote } from "./camps.js";
import { type Records, voicesOf } from "./independence.js";
import { roleOf } from "./input.js";
import { own } from "./key.js";
import { fitWeights, NEWCOMER_ACCURACY } from "./weights.js";

export const STANDING_LEAD = 0.15;

export function haveRecords(camps: Camp[], standing: Standing | undefined): boolean {
  return camps.some((camp) => supportersOf(camp).some(({ claim }) => own(standing?.agents, roleOf(claim))));
}

/** Confidence × track record, summed over independent supporters. Each dependent group speaks through its best. */
export function scoreStanding(camps: Camp[], records: Records): Scores {
  const { standing } = records;
  const recordOf = ({ claim }: Vote) => own(standing?.agents, roleOf(claim));
  const hasRecords = haveRecords(camps, standing);
  const alone = (vote: Vote): number =>
    hasRecords ? (recordOf(vote)?.[standing?.overlap ? "accuracy" : "weight"] ?? NEWCOMER_ACCURACY) : 1;

  const speakers = camps.map((camp) =>
    voicesOf(camp, records).flatMap(({ votes }) => best(votes, (vote) => vote.confidence * alone(vote)) ?? []),
  );
  const panel = new Map<string, number>();
  for (const { claim } of speakers.flat()) panel.set(roleOf(claim), (panel.get(roleOf(claim)) ?? 0) + 1);
  const fitted = hasRecords && standing?.overlap ? fitWeights(panel, standing) : undefined;

  const totals = speakers.map((votes) =>
    sum(votes.map((vote) => vote.confidence * (fitted?.get(roleOf(vote.claim)) ?? alone(vote)))),
  );
  // Scores stay within 1, or 51 votes to 50 would be a lead of a whole vote.
  const scale = totals.reduce((most, total) => Math.max(most, total), 1);
  return new Map(camps.map(({ key }, index) => [key, round((totals[index] ?? 0) / scale)]));
}
