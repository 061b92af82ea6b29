import { expect, test } from "vitest";
import { fisherTail, signTail } from "./tails.js";

test("the sign test is the binomial tail, however many throws there are", () => {
  expect(signTail(0, 0)).toBe(1);
  expect(signTail(8, 2)).toBeCloseTo(56 / 1024, 12);
  expect(signTail(100, 0) * 2 ** 100).toBeCloseTo(1, 9);
  expect(signTail(50_001, 50_000)).toBeCloseTo(0.5, 9);
});

test("Fisher's test gives the chances of the lady tasting tea, alone, twice over and with a bias", () => {
  const tea = (both) => ({ size: 8, marked: 4, drawn: 4, both });
  expect(fisherTail([tea(3)], 1)).toBeCloseTo(17 / 70, 12);
  expect(fisherTail([tea(4), tea(3)], 1)).toBeCloseTo((1 + 2 * 16) / 70 ** 2, 12);
  expect(fisherTail([tea(4)], 2)).toBeCloseTo(16 / (1 + 16 * 2 + 36 * 4 + 16 * 8 + 16), 12);
});

test("what a table's margins force is no evidence", () => {
  expect(fisherTail([{ size: 9, marked: 9, drawn: 9, both: 9 }], 1)).toBe(1);
  expect(fisherTail([{ size: 4, marked: 3, drawn: 3, both: 3 }], 1)).toBeCloseTo(1 / 4, 12);
});
