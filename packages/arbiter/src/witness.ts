// Two roles alone cannot show collusion, since a hard question with one tempting answer looks just like it. A third
// role, the witness, met the same questions and temptations, and so shows how much agreement they explain.
import { fisherTail, signTail, type Table } from "./tails.js";

export const ABSENT = 0;
export const RIGHT = 1;

/** What a role said, by the case's index: `ABSENT`, `RIGHT`, or a larger number that stands for one wrong answer. */
export type Answers = Int32Array;

/** Hard questions never weigh on two roles quite alike, and a long history would show any such difference. */
const TOLERATED_ODDS_RATIO = 1.5;

/** A case in which just one of the partner and the witness was right. */
interface Split {
  truth: number;
  mistake: number;
  isPartners: boolean;
  isRepeated: boolean;
}

function splitsOf(role: Answers, partner: Answers, witness: Answers, cases: number[], truths: number[]): Split[] {
  const splits: Split[] = [];
  for (const at of cases) {
    const [theirs, third] = [partner[at] ?? ABSENT, witness[at] ?? ABSENT];
    if (third === ABSENT || (theirs === RIGHT) === (third === RIGHT)) continue;
    const mistake = Math.max(theirs, third);
    splits.push({ truth: truths[at] ?? 0, mistake, isPartners: third === RIGHT, isRepeated: role[at] === mistake });
  }
  return splits;
}

/**
 * Like is compared with like, or two roles that each lean to "yes" or to "unknown" would seem to copy: the same mistake
 * for the same truth where that recurs, or else the same mistake. What never recurs, as with open text, is one table.
 */
function tablesOf(splits: Split[]): Table[] {
  const strata: Split[][] = [];
  let rest = splits;
  for (const keyOf of [({ truth, mistake }: Split) => truth * 2 ** 26 + mistake, ({ mistake }: Split) => mistake]) {
    const byKey = new Map<number, Split[]>();
    for (const split of rest) {
      const alike = byKey.get(keyOf(split));
      if (alike) alike.push(split);
      else byKey.set(keyOf(split), [split]);
    }
    rest = [];
    for (const alike of byKey.values()) {
      if (alike.length > 1) strata.push(alike);
      else rest.push(...alike);
    }
  }
  return [...strata, rest].map((stratum) => {
    const table = { size: stratum.length, marked: 0, drawn: 0, both: 0 };
    for (const { isPartners, isRepeated } of stratum) {
      table.marked += Number(isPartners);
      table.drawn += Number(isRepeated);
      table.both += Number(isPartners && isRepeated);
    }
    return table;
  });
}

/**
 * A p-value for "these two err together no more than they do with the witness", over the `cases` that both answered.
 * It is 1 as soon as it is known to be above `limit`.
 *
 * Take the cases in which just one of a role's partner and the witness was right. If a question moves the odds of each
 * answer by the same factor for those two, then which of them erred says nothing of the question, and so nothing of
 * whether an independent role made that mistake too: Fisher's test is exact, whatever their accuracies. A witness that
 * errs on easy questions too breaks this, but it then shares at least as many mistakes, which the sign test checks.
 * The larger of the p-values is valid if either holds.
 */
export function testAgainst(
  [left, right]: [Answers, Answers],
  witness: Answers,
  { cases, truths, limit }: { cases: number[]; truths: number[]; limit: number },
): number {
  let [together, withLeft, withRight] = [0, 0, 0];
  for (const at of cases) {
    const third = witness[at];
    if (third === RIGHT) together += Number(left[at] !== RIGHT && left[at] === right[at]);
    else if (left[at] === third) withLeft += Number(right[at] === RIGHT);
    else if (right[at] === third) withRight += Number(left[at] === RIGHT);
  }
  const apart = Math.min(withLeft, withRight);
  if (together <= apart) return 1;
  // Doubled, as it is the better of two.
  let chance = 2 * signTail(together, apart);
  for (const [role, partner] of [
    [left, right],
    [right, left],
  ] as const) {
    if (chance > limit) return 1;
    const tables = tablesOf(splitsOf(role, partner, witness, cases, truths));
    chance = Math.max(chance, fisherTail(tables, TOLERATED_ODDS_RATIO));
  }
  return chance > limit ? 1 : chance;
}
