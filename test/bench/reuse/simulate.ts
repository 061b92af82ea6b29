// The cache's own risk model, alarm and ledger, with no Redis: one request at a time, and exact neighbours from a table.
import { AnswerIndex, BALANCE_CAP, MILLION, NEIGHBOURS, NO_CHANGES, offerSimilar } from "@purser/memory";
import { seeded } from "../figures.js";
import { answerTo, type Case, Score, shuffled } from "./cases.js";
import { type Question, transformers } from "./questions.js";

const BLOCK = 1_000;
const LISTED = 64;

/** The cosine of every pair. */
export async function cosinesOf(vectors: Float32Array[]): Promise<Float32Array[]> {
  const { Tensor, matmul } = transformers();
  const [count, width] = [vectors.length, vectors[0].length];
  const flat = new Float32Array(count * width);
  for (const [number, vector] of vectors.entries()) flat.set(vector, number * width);
  const all = new Tensor("float32", flat, [count, width]).normalize(2, 1);
  const columns = all.transpose(1, 0);
  const rows: Float32Array[] = [];
  while (rows.length < count) {
    const { data } = await matmul(all.slice([rows.length, Math.min(count, rows.length + BLOCK)]), columns);
    for (let from = 0; from < data.length; from += count) rows.push(data.subarray(from, from + count));
  }
  return rows;
}

export interface Play {
  questions: Question[];
  cosines: Float32Array[];
  setting: Case;
  seed: number;
}

function scan(cosines: Float32Array, kept: number[], count: number): number[] {
  const best: number[] = [];
  let least = -2;
  for (let place = 0; place < kept.length; place++) {
    const cosine = cosines[kept[place]];
    if (cosine <= least) continue;
    let at = Math.min(best.length, count - 1);
    for (; at > 0 && cosines[best[at - 1]] < cosine; at--) best[at] = best[at - 1];
    best[at] = kept[place];
    if (best.length === count) least = cosines[best[count - 1]];
  }
  return best;
}

const listed = new WeakMap<Float32Array, number[]>();

/** The questions whose answers a cache has. */
class Kept {
  readonly numbers: number[] = [];
  private readonly isKept: Uint8Array;
  private readonly all: number[];

  constructor(private readonly cosines: Float32Array[]) {
    this.isKept = new Uint8Array(cosines.length);
    this.all = [...cosines.keys()];
  }

  add(number: number): void {
    this.numbers.push(number);
    this.isKept[number] = 1;
  }

  /** A question's nearest of all are listed once, and mostly spare a scan. */
  nearest(number: number, count: number): number[] {
    const row = this.cosines[number];
    if (!listed.has(row)) listed.set(row, scan(row, this.all, LISTED));
    const near = listed.get(row).filter((other) => this.isKept[other]);
    return near.length >= count ? near.slice(0, count) : scan(row, this.numbers, count);
  }
}

export function simulate({ questions, cosines, setting, seed }: Play, maxError: number): Score {
  const [random, index, score] = [seeded(`checks ${seed}`), new AnswerIndex(), new Score()];
  const answers = new Int32Array(questions.length);
  let kept = new Kept(cosines);
  let balances = NO_CHANGES;
  for (const number of shuffled(questions, seed)) {
    const answer = answerTo(questions[number], setting, 2 * score.requests >= questions.length);
    const near = kept.nearest(number, NEIGHBOURS);
    const neighbours = near.map((other) => ({
      similarity: cosines[number][other],
      agrees: answers[other] === answers[near[0]],
    }));
    const trial = near.length > 0 ? { ...index.assess(neighbours), wasWrong: answers[near[0]] !== answer } : undefined;
    const offer = trial && offerSimilar({ balances, requests: score.requests, repeats: 0 }, maxError, trial.risk);
    const isCheck = offer && random() < offer.chance;
    const isHit = offer && !isCheck;
    const costs = isHit ? offer.hitCosts : isCheck && trial.wasWrong ? offer.failureCosts : NO_CHANGES;
    balances = balances.map((balance, tier) =>
      Math.min(BALANCE_CAP, balance + Math.floor(maxError * MILLION) - costs[tier]),
    );
    score.note(isHit ? { isWrong: trial.wasWrong, isRepeat: false } : undefined);
    if (isCheck) score.checks++;
    if (isHit) continue;
    answers[number] = answer;
    index.apply(String(number), { runId: "", setting: "", output: answer, cost: {}, trial });
    // The alarm drops every earlier answer.
    if (!index.has(String(kept.numbers[0]))) kept = new Kept(cosines);
    kept.add(number);
  }
  return score;
}

/** A cache that gives the nearest answer whenever its cosine is at least `threshold`. */
export function simulateFixed({ questions, cosines, setting, seed }: Play, threshold: number): Score {
  const [score, answers] = [new Score(), new Int32Array(questions.length)];
  const kept = new Kept(cosines);
  for (const number of shuffled(questions, seed)) {
    answers[number] = answerTo(questions[number], setting, 2 * score.requests >= questions.length);
    const [other] = kept.nearest(number, 1);
    const isHit = cosines[number][other] >= threshold;
    score.note(isHit ? { isWrong: answers[other] !== answers[number], isRepeat: false } : undefined);
    if (!isHit) kept.add(number);
  }
  return score;
}
