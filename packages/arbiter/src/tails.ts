/** A two-by-two table: of `size` cases, `marked` have one trait, `drawn` have another, and `both` have the two. */
export interface Table {
  size: number;
  marked: number;
  drawn: number;
  both: number;
}

/** The chances of 0, 1, 2… `last`, given the ratio of each to the one before. In logarithms, as the terms overflow. */
function distribution(last: number, ratioAfter: (count: number) => number): number[] {
  const logs = [0];
  for (let count = 0; count < last; count++) logs.push((logs[count] ?? 0) + Math.log(ratioAfter(count)));
  const peak = logs.reduce((most, log) => Math.max(most, log));
  const terms = logs.map((log) => Math.exp(log - peak));
  const total = terms.reduce((all, term) => all + term);
  return terms.map((term) => term / total);
}

function tailOf(chances: number[], from: number): number {
  return Math.min(
    1,
    chances.slice(from).reduce((all, chance) => all + chance, 0),
  );
}

function convolve(left: number[], right: number[]): number[] {
  const sums = new Array<number>(left.length + right.length - 1).fill(0);
  for (let one = 0; one < left.length; one++) {
    for (let other = 0; other < right.length; other++) {
      sums[one + other] = (sums[one + other] ?? 0) + (left[one] ?? 0) * (right[other] ?? 0);
    }
  }
  return sums;
}

/** The sign test: the chance that a fair coin gives at least `heads` in `heads + tails` throws. */
export function signTail(heads: number, tails: number): number {
  const throws = heads + tails;
  return tailOf(
    distribution(throws, (count) => (throws - count) / (count + 1)),
    heads,
  );
}

/** Fisher's exact test over strata: the chance of so high a total of `both`, if every table has this odds ratio. */
export function fisherTail(tables: Iterable<Table>, oddsRatio: number): number {
  let chances = [1];
  let seen = 0;
  for (const { size, marked, drawn, both } of tables) {
    const least = Math.max(0, marked + drawn - size);
    const range = Math.min(marked, drawn) - least;
    if (range === 0) continue;
    const own = distribution(range, (above) => {
      const count = least + above;
      return (oddsRatio * (marked - count) * (drawn - count)) / ((count + 1) * (size - marked - drawn + count + 1));
    });
    chances = convolve(chances, own);
    seen += both - least;
  }
  return tailOf(chances, seen);
}
