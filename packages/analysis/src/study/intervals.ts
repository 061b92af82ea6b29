/** The normal quantile for 95%, two-sided. */
const Z = 1.959963984540054;
/** Scores that differ by less are the same, but for the order in which they were added up. */
export const ROUNDING = 1e-9;

export interface Estimate {
  value: number;
  low: number;
  high: number;
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
export const mean = (values: readonly number[]): number => sum(values) / values.length;

/** The last point from `inside` towards `outside` that `isPlausible` accepts. */
function edge(inside: number, outside: number, isPlausible: (value: number) => boolean): number {
  if (isPlausible(outside)) return outside;
  let [near, far] = [inside, outside];
  for (let halvings = 0; halvings < 50; halvings++) {
    const middle = (near + far) / 2;
    if (isPlausible(middle)) near = middle;
    else far = middle;
  }
  return near;
}

/** Every mean from `least` to 1 that a score test would not reject, given the variance of one item under that mean. */
function scoreInterval(
  items: readonly number[],
  least: number,
  correction: number,
  varianceAt: (mean: number) => number,
): Estimate {
  const [total, size] = [sum(items), items.length];
  const value = total / size;
  const isPlausible = (mean: number): boolean =>
    Math.abs(total - size * mean) - correction <= Z * Math.sqrt(size * Math.max(0, varianceAt(mean)));
  return { value, low: edge(value, least, isPlausible), high: edge(value, 1, isPlausible) };
}

/**
 * Wilson's interval, with a continuity correction, for the mean of one or more scores from 0 to 1.
 * Scores in between vary less than passes and failures with the same mean, so for them it is wider than it need be.
 */
export function meanScore(scores: readonly number[], correction = 0.5): Estimate {
  return scoreInterval(scores, 0, correction, (mean) => mean * (1 - mean));
}

/**
 * Tango's interval for the mean of one or more paired differences from -1 to 1. A fraction counts as that part of a
 * win or a loss. Without the correction, four wins in four would pass for proof, though equals do that one time in eight.
 */
export function meanDifference(differences: readonly number[], correction = 1): Estimate {
  const size = differences.length;
  const wins = sum(differences.filter((difference) => difference > 0));
  const losses = wins - sum(differences);
  return scoreInterval(differences, -1, correction, (mean) => {
    // The likeliest chance of a loss, given this mean, is the root of a quadratic.
    const linear = (2 * size - wins + losses) * mean - wins - losses;
    const discriminant = linear ** 2 + 8 * size * losses * mean * (1 - mean);
    const lossChance = (Math.sqrt(Math.max(0, discriminant)) - linear) / (4 * size);
    return 2 * lossChance + mean * (1 - mean);
  });
}

/** The chance that Student's t lies within ±`t`. Abramowitz and Stegun, 26.7.3 and 26.7.4. */
function withinT(t: number, freedom: number): number {
  const angle = Math.atan(t / Math.sqrt(freedom));
  const isOdd = freedom % 2 === 1;
  let [series, term] = [0, isOdd ? Math.cos(angle) : 1];
  for (let power = isOdd ? 1 : 0; power <= freedom - 2; power += 2) {
    series += term;
    term *= (Math.cos(angle) ** 2 * (power + 1)) / (power + 2);
  }
  return isOdd ? (2 / Math.PI) * (angle + Math.sin(angle) * series) : Math.sin(angle) * series;
}

/** One value says nothing of how values vary, so its bounds are null. */
export type Amount = Estimate | { value: number; low: null; high: null };

/** Student's interval for the mean of one or more amounts with no upper bound, such as costs. None is under `least`. */
export function meanAmount(amounts: readonly number[], least = 0): Amount {
  const size = amounts.length;
  const value = sum(amounts) / size;
  if (size < 2) return { value, low: null, high: null };
  const variance = sum(amounts.map((amount) => (amount - value) ** 2)) / (size - 1);
  const margin = edge(0, 13, (t) => withinT(t, size - 1) <= 0.95) * Math.sqrt(variance / size);
  return { value, low: Math.max(least, value - margin), high: value + margin };
}

/**
 * Whether, on these very cases, the runs after a change score lower than chance would have them: a one-sided test at 2.5%.
 * If the change did nothing, a case's runs could as well have fallen on the other side, and that gives each difference its
 * variance. This is the Cochran-Mantel-Haenszel test, with every case weighted alike. For one run a side, it is McNemar's.
 */
export function fellBeyondChance(cases: readonly { before: readonly number[]; after: readonly number[] }[]): boolean {
  let [change, variance] = [0, 0];
  for (const { before, after } of cases) {
    const all = [...before, ...after];
    const centre = mean(all);
    change += mean(after) - mean(before);
    variance +=
      (sum(all.map((score) => (score - centre) ** 2)) / (all.length - 1)) * (1 / before.length + 1 / after.length);
  }
  return change < -Z * Math.sqrt(variance) - ROUNDING;
}
