import fc from "fast-check";
import { expect, test } from "vitest";
import { toAmounts } from "./budget.js";

test("any whole number of cents becomes exactly that many nano-dollars", () => {
  const property = fc.property(fc.nat(900_000_000), (cents) => {
    expect(toAmounts({ usd: cents / 100 }, "The budget").usd).toBe(cents * 10_000_000);
  });
  fc.assert(property, { seed: 1, numRuns: 1_000 });
});

test("an amount too small to store is rounded up, not lost", () => {
  expect(toAmounts({ usd: 1e-12 }, "The charge").usd).toBe(1);
});

test.for([{ tokens: 2 ** 53 }, { toolCalls: 1.5 }, { usd: 9_000_001 }, { usd: -0.01 }])("%j is refused", (budget) => {
  expect(() => toAmounts(budget, "The budget")).toThrow(`The budget is not valid (${Object.keys(budget)[0]}:`);
});
