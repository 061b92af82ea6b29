// How likely the nearest earlier answer is to be wrong. This only decides which hits to try; ledger.ts bounds the error.

export interface Neighbour {
  similarity: number;
  /** Its answer is the same as the nearest one's. */
  agrees: boolean;
}

/** A request that was run in full though an earlier answer was at hand. It has no `features` if its input was the same. */
export interface Trial {
  features?: number[];
  /** As it was estimated then. */
  risk: number;
  wasWrong: boolean;
}

/** Storing a vector moves a cosine by about this much. */
const LEAST_DISTANCE = 0.002;
const SHARPNESS = 4;
const PRIOR_VARIANCE = 4;
/** Added to each weight's variance at each trial, so that the weights can follow a slow change. */
const DRIFT = 1e-5;

/** Logarithms and ratios of distances, so that they suit any model's range of cosines. `neighbours` is nearest first. */
export function featuresOf(neighbours: readonly Neighbour[]): number[] {
  const distances = neighbours.map(({ similarity }) => Math.max(1 - similarity, LEAST_DISTANCE));
  const [nearest = 1] = distances;
  const pull = (distance = 1): number => (nearest / distance) ** SHARPNESS;
  const dissenter = neighbours.findIndex(({ agrees }) => !agrees);
  // Half a vote stands for those beyond the last.
  const votes = { for: 0, against: pull(distances.at(-1)) / 2 };
  for (const [index, { agrees }] of neighbours.entries()) votes[agrees ? "for" : "against"] += pull(distances[index]);
  return [
    1,
    Math.log(nearest) + 2,
    Math.log((distances.at(dissenter) ?? 1) / nearest),
    Math.log(votes.against / votes.for),
    Math.log(dissenter < 0 ? neighbours.length : dissenter),
  ];
}

const dot = (one: readonly number[], other: readonly number[]): number =>
  one.reduce((sum, value, index) => sum + value * (other[index] ?? 0), 0);

/** A logistic regression that learns from one trial at a time, with a normal approximation to what it does not know. */
export class RiskModel {
  private weights = [0, 0, 0, 0, 0];
  private covariance: number[][] = this.weights.map((_, row, all) =>
    all.map((__, column) => (row === column ? PRIOR_VARIANCE : 0)),
  );

  /** It is drawn towards one half where the trials say little. */
  riskOf(features: readonly number[]): number {
    const variance = dot(this.spreadOf(features), features);
    return 1 / (1 + Math.exp(-dot(this.weights, features) / Math.sqrt(1 + (Math.PI * variance) / 8)));
  }

  learn(features: readonly number[], wasWrong: boolean): void {
    const [risk, spread] = [this.riskOf(features), this.spreadOf(features)];
    const curvature = risk * (1 - risk);
    const gain = 1 / (1 + curvature * dot(spread, features));
    const at = (index: number): number => spread[index] as number;
    this.weights = this.weights.map((weight, index) => weight + gain * at(index) * (Number(wasWrong) - risk));
    this.covariance = this.covariance.map((values, row) =>
      values.map((value, column) => value - curvature * gain * at(row) * at(column) + (row === column ? DRIFT : 0)),
    );
  }

  private spreadOf(features: readonly number[]): number[] {
    return this.covariance.map((row) => dot(row, features));
  }
}

const WATCHED_RISK = 0.2;
const LEAST_RISK = 0.005;
const ALARM = 10;

/** Notices when trusted answers have begun to fail half of the time: Page's cumulative sum of log likelihood ratios. */
export class ChangeAlarm {
  private evidence = 0;

  /** True if this trial sets it off. */
  hears({ risk, wasWrong }: Trial): boolean {
    if (risk > WATCHED_RISK) return false;
    const expected = wasWrong ? Math.max(risk, LEAST_RISK) : 1 - risk;
    this.evidence = Math.max(0, this.evidence + Math.log(0.5 / expected));
    if (this.evidence < ALARM) return false;
    this.evidence = 0;
    return true;
  }
}
