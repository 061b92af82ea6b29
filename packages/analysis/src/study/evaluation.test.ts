import { expect, test } from "vitest";
import { compareCases, summarize } from "./evaluation.js";
import { fellBeyondChance, meanAmount, meanScore } from "./intervals.js";

const suite = (...runs: number[][]) =>
  runs.map((scores, at) => ({ id: `c${at}`, hash: `h${at}`, scores: { s: scores }, cost: { tokens: 10, usd: 0 } }));
const change = (before, after, tolerance?: number) =>
  compareCases(before, { listed: after, scored: after }, ["s"], tolerance);
const regression = (before: number[][], after: number[][], tolerance?: number) =>
  change(suite(...before), suite(...after), tolerance).scores.s.regression;
const choose = (n, k) => (k === 0 ? 1 : (choose(n - 1, k - 1) * n) / k);
const chanceOf = (k, n, p) => choose(n, k) * p ** k * (1 - p) ** (n - k);
const passes = (k, n) => Array.from({ length: n }, (_, at) => Number(at < k));

test("repeats do not narrow a score's interval, and all or nothing is never certain", () => {
  const once = summarize(suite([1], [1], [1]), ["s"]).scores.s;
  expect(once).toEqual({ value: 1, low: expect.closeTo(0.31, 2), high: 1 });
  expect(summarize(suite(...Array(3).fill(passes(50, 50))), ["s"]).scores.s).toEqual(once);
  expect(summarize(suite([0]), ["s"]).scores.s).toEqual({ value: 0, low: 0, high: expect.closeTo(0.945, 3) });
});

test.for([1, 2, 3, 5, 10, 30])(
  "over every outcome of %d cases, the interval holds the true score 94 times in 100",
  (n) => {
    const intervals = Array.from({ length: n + 1 }, (_, k) => meanScore(passes(k, n)));
    for (let p = 0.001; p < 1; p += 0.001) {
      const held = intervals.reduce(
        (sum, { low, high }, k) => sum + (low <= p && p <= high ? chanceOf(k, n, p) : 0),
        0,
      );
      expect(held).toBeGreaterThan(0.94);
    }
  },
);

test.for([
  [2, 12.706],
  [3, 4.303],
  [6, 2.571],
  [31, 2.042],
  [1001, 1.962],
])("the cost of %d cases has Student's interval, with t = %d", ([n, t]) => {
  // One case of `n` among zeros has a mean of 1 and a standard error of 1.
  const costs = [n, ...Array(n - 1).fill(0)];
  expect(meanAmount(costs)).toEqual({ value: 1, low: 0, high: expect.closeTo(1 + t, 3) });
  expect(meanAmount([n])).toEqual({ value: n, low: null, high: null });
});

test("one broken case is a regression, whatever else got better; noise within a case is not", () => {
  expect(regression([[1], [0], [0]], [[0], [1], [1]])).toBe("case_worse");
  expect(regression([[0.9]], [[0.8]])).toBe("case_worse");
  expect(regression([[0.3]], [[0.1 + 0.2 - 1e-16]])).toBe(null);
  expect(regression([passes(3, 3), passes(2, 3)], [passes(2, 3), passes(2, 3)])).toBe(null);
  expect(regression([passes(5, 5), passes(5, 5)], [passes(1, 5), passes(5, 5)])).toBe("beyond_chance");
  expect(regression(Array(6).fill(passes(3, 3)), Array(6).fill(passes(2, 3)))).toBe("beyond_chance");
  const [ten, nine] = [10, 9].map((k) => passes(k, 10).map((score) => [score]));
  expect([regression(ten, nine, 0.1), regression(ten, nine, 0.09)]).toEqual([null, "beyond_tolerance"]);
});

test("an unchanged role that passes by the toss of a coin is seldom found to have fallen", () => {
  const outcomes = [0, 1, 2, 3].flatMap((before) => [0, 1, 2, 3].map((after) => ({ before, after })));
  const alarms = (cases, chance): number =>
    cases.length === 3
      ? chance * Number(fellBeyondChance(cases))
      : outcomes.reduce((sum, { before, after }) => {
          const more = [...cases, { before: passes(before, 3), after: passes(after, 3) }];
          return sum + alarms(more, chance * chanceOf(before, 3, 0.5) * chanceOf(after, 3, 0.5));
        }, 0);
  expect(alarms([], 1)).toBeGreaterThan(0.005);
  expect(alarms([], 1)).toBeLessThan(0.03);
});

test("cases are paired by what they say, and the others are named", () => {
  const [kept, renamed, edited, removed, unscored] = suite([1], [1], [1], [1], [1]);
  const scored = [
    { ...renamed, id: "new name", scores: { s: [0] } },
    kept,
    { ...edited, hash: "other", scores: { s: [0] } },
    { ...kept, id: "more", hash: "more" },
  ];
  const baseline = [kept, renamed, edited, removed, unscored];
  expect(compareCases(baseline, { listed: [...scored, unscored], scored }, ["s"])).toMatchObject({
    paired: 2,
    added: ["more"],
    removed: ["c3"],
    changed: ["c2"],
    scores: { s: { difference: { value: -0.5 }, worse: [{ id: "new name", before: 1, after: 0 }] } },
  });
});
