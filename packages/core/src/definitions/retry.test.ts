import { expect, test } from "vitest";
import { backoffMs } from "./retry.js";

test("the pause doubles up to a ceiling, and jitter takes at most half of it", () => {
  expect([1, 2, 3, 100].map((attempt) => backoffMs(attempt, 0))).toEqual([250, 500, 1_000, 15_000]);
  expect([1, 100].map((attempt) => backoffMs(attempt, 0.999_999))).toEqual([499, 29_999]);
});
