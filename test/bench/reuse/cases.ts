import { seeded } from "../figures.js";
import type { Question } from "./questions.js";

export const EMBEDDERS = {
  good: ({ vector }: Question) => vector,
  poor: ({ vector }: Question) => vector.subarray(0, 12),
  random({ text, vector }: Question) {
    const random = seeded(text);
    return vector.map(() => random() - 0.5);
  },
};

export interface Case {
  name: string;
  embedder: keyof typeof EMBEDDERS;
  /** Halfway, every so many intents get a new answer. */
  changeEvery?: number;
}

export const CASES = {
  good: { name: "MiniLM", embedder: "good" },
  changed: { name: "All answers change", embedder: "good", changeEvery: 1 },
  tenth: { name: "A tenth change", embedder: "good", changeEvery: 10 },
  poor: { name: "12 dimensions", embedder: "poor" },
  random: { name: "Random vectors", embedder: "random" },
} satisfies Record<string, Case>;

export const answerTo = ({ intent }: Question, { changeEvery }: Case, isLate: boolean): number =>
  isLate && changeEvery && intent % changeEvery === 0 ? -1 - intent : intent;

/** The questions' numbers, in the order in which they are asked. */
export function shuffled(questions: Question[], seed: number): number[] {
  const random = seeded(`order ${seed}`);
  const lots = questions.map(random);
  return [...questions.keys()].sort((one, other) => lots[one] - lots[other]);
}

/** What a cache did, judged by the truth. */
export class Score {
  requests = 0;
  hits = 0;
  wrong = 0;
  checks = 0;
  /** The highest share of wrong answers after any request. */
  peakError = 0;
  /** The request that was the first to be answered from a similar one. */
  firstHit = Number.POSITIVE_INFINITY;

  note(hit?: { isWrong: boolean; isRepeat: boolean }): void {
    this.requests++;
    if (!hit) return;
    this.hits++;
    this.wrong += Number(hit.isWrong);
    this.peakError = Math.max(this.peakError, this.wrong / this.requests);
    if (!hit.isRepeat) this.firstHit = Math.min(this.firstHit, this.requests);
  }
}
