import type { Approval } from "@purser/core";
import { expect, test } from "vitest";
import { parseAnswer } from "./answers.js";

const conflict = { kind: "conflict" } as Approval;

test.each([
  ["yes", { approved: true }],
  ['result "20s"', { result: "20s" }],
  ["no", { approved: false }],
])("%j answers a conflict", (line, decision) => {
  expect(parseAnswer(conflict, line)).toEqual(decision);
});

test.each([
  ["", /confirm the leader/],
  ["retry", /confirm the leader/],
  ["result 9007199254740993", /number 9007199254740993 .*in quotes/],
  ["result 20s", /double quotes/],
])("%j does not, and says what to type", (line, advice) => {
  expect(() => parseAnswer(conflict, line)).toThrow(advice);
});
