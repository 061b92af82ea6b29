import { expect, test } from "vitest";
import { firstOf } from "./first.js";
import { Keywords } from "./keywords.js";

function indexOf(texts) {
  const keywords = new Keywords();
  for (const [id, text] of texts) keywords.put(id, text);
  return keywords;
}
const idsOf = (keywords, text, count = 10) => [...keywords.best(text, count).keys()];

test("more of the terms, rarer terms, repeats and shorter texts rank higher", () => {
  const keywords = indexOf(
    ["red fox", "fox den", "red hat", "red red", "red hat box top", "?!", "red ".repeat(100)].entries(),
  );
  expect(idsOf(keywords, "red fox")).toEqual([0, 1, 6, 3, 2, 4]);
});

test("the oldest text is found by two words that are each very common", () => {
  const keywords = indexOf(
    Array.from({ length: 30_000 }, (_, id) => [id, id === 0 ? "red fox" : ["red hat", "fox den"][id % 2]]),
  );
  expect([...keywords.best("red fox", 1)]).toEqual([[0, 1]]);
});

test("discarded texts are never found, and leave nothing behind once swept", () => {
  const texts = Array.from({ length: 100 }, (_, id) => [id, `all w${id} ${`m${id % 7} `.repeat(1 + (id % 3))}`]);
  const keywords = indexOf(texts);
  for (let id = 0; id < 21; id++) {
    keywords.discard(id);
    expect(idsOf(keywords, `all w${id}`, 100)).toHaveLength(99 - id);
  }
  const fresh = indexOf(texts.slice(21));
  expect([[...keywords.best("m3 w50", 20)], keywords.bytes]).toEqual([[...fresh.best("m3 w50", 20)], fresh.bytes]);
});

test.for([1, 7, 300])("the first %i are those of a full sort", (count) => {
  const numbers = Array.from({ length: 200 }, (_, index) => (index * 73) % 101);
  const rising = (one, other) => one - other;
  expect(firstOf(numbers, count, rising)).toEqual(numbers.toSorted(rising).slice(0, count));
});
