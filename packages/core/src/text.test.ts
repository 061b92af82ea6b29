import { expect, test } from "vitest";
import { endOf, shortened, startOf } from "./text.js";

const CHARACTERS = ["👩‍👩‍👧‍👦", "🇯🇵", "🇫🇷", "👍🏽", "e\u0301", "a", "\r\n", "1️⃣", "한", "😀"];

test("text is cut at every length into whole characters, and keeps all of those that fit", () => {
  const all = [...CHARACTERS, ...CHARACTERS];
  const starts = all.map((_, count) => all.slice(0, count + 1).join(""));
  const ends = all.map((_, count) => all.slice(-count - 1).join(""));
  const text = all.join("");
  for (let length = 11; length <= text.length + 1; length++) {
    const fits = (part: string): boolean => part.length <= length;
    expect([startOf(text, length), endOf(text, length)]).toEqual([starts.findLast(fits), ends.findLast(fits)]);
  }
  expect([shortened("ab👍🏽", 5), shortened("ab👍🏽", 6)]).toEqual(["ab…", "ab👍🏽"]);
});

test("one character without end is still cut, between its code points", () => {
  const endless = `😀${"🏽".repeat(1_000)}`;
  expect([startOf(endless, 5), endOf(endless, 5), startOf(endless, 0), endOf(endless, 0)]).toEqual([
    "😀🏽",
    "🏽🏽",
    "",
    "",
  ]);
});
