import { applyChanges, undoChanges } from "@purser/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { locate } from "./locate.js";
import { merge } from "./merge.js";

/** Each edit is made against `base`, and they arrive in this order. */
function together(base, ...edits) {
  let [text, since, overlapped] = [base, [], false];
  for (const [find, replace] of edits) {
    const merged = merge(base, locate([{ find, replace }], base, "it"), since, text);
    since = [...since, ...merged.changes];
    [text, overlapped] = [applyChanges(text, merged.changes), merged.overlapped];
  }
  return { text, overlapped };
}

const LINE = "We ship on Monday from Leeds by road.";

test.for([
  [
    "two words of one long find",
    LINE,
    [LINE, LINE.replace("Leeds", "York")],
    [LINE, LINE.replace("Monday", "Friday").replace("road", "rail")],
    "We ship on Friday from York by rail.",
  ],
  ["the last word, and an append", "a cat", ["cat", "dog"], ["", " sat"], "a dog sat"],
  ["a last word of one letter, and an append", "x = 1", ["1", "2"], ["", "\ny = 3"], "x = 2\ny = 3"],
  ["a word, and a word before it", "a cat", ["cat", "dog"], ["a cat", "a big cat"], "a big dog"],
  ["the same correction", "teh cat", ["teh", "the"], ["teh cat", "the cat"], "the cat"],
  ["the same deletion", "a big cat", ["big ", ""], ["a big", "a"], "a cat"],
  ["emoji that share a surrogate", "😀😁", ["😀😁", "😂😁"], ["😀😁", "😀😃"], "😂😃"],
  [
    "text without spaces",
    "我们周一发货",
    ["我们周一发货", "他们周一发货"],
    ["我们周一发货", "我们周五发货"],
    "他们周五发货",
  ],
])("edits merge cleanly in either order: %s", ([, base, one, other, text]) => {
  const expected = { text, overlapped: false };
  expect([together(base, one, other), together(base, other, one)]).toEqual([expected, expected]);
});

test.for([
  ["one word", "a cat sat", ["cat", "dog"], ["cat", "fox"], "a dogfox sat"],
  ["letters of one word", "a cat sat", ["cat", "cut"], ["cat", "car"], "a cutcar sat"],
  ["one phrase", "a big cat.", ["big cat", "small dog"], ["big cat", "red fox"], "a small dogred fox."],
  ["overlapping words", "a b c d e", ["b c", "X"], ["c d", "Y"], "a XY e"],
  ["a word of what was deleted", "a b c d e", [" b c d", ""], ["c", "Y"], "a Ye"],
  ["an insertion in what was deleted", "a b c d e", [" b c d", ""], ["b c", "b Y c"], "a Y e"],
  ["one family", "👨‍👩‍👧", ["👨‍👩‍👧", "👨‍👩‍👦"], ["👨‍👩‍👧", "👩‍👩‍👧"], "👨‍👩‍👦👩‍👩‍👧"],
  ["one flag", "🇫🇷", ["🇫🇷", "🇫🇮"], ["🇫🇷", "🇬🇷"], "🇫🇮🇬🇷"],
])("edits of the same words are both kept whole, and the later is told: %s", ([, base, one, other, text]) => {
  expect(together(base, one, other)).toEqual({ text, overlapped: true });
});

test.for(["fox", ""])("an edit of words that were changed and changed back is told of that: to %j", (replace) => {
  const base = "a cat sat";
  const since = [
    { at: 2, removed: "cat", inserted: "dog" },
    { at: 2, removed: "dog", inserted: "cat" },
  ];
  expect(merge(base, locate([{ find: "cat", replace }], base, "it"), since, base).overlapped).toBe(true);
  expect(merge(base, locate([{ find: "sat", replace }], base, "it"), since, base).overlapped).toBe(false);
});

test("appends are all kept, in order of arrival, even if they are alike", () => {
  expect(together("", ["", "a\n"], ["", "b\n"], ["", "a\n"])).toEqual({ text: "a\nb\na\n", overlapped: false });
});

test("a rewrite that is too long to compare is made whole", () => {
  const words = (stem) => Array.from({ length: 600 }, (_, index) => stem + index).join(" ");
  expect(together(`<${words("a")}>`, [`<${words("a")}>`, `<${words("b")}>`]).text).toBe(`<${words("b")}>`);
});

test("an edit that meets no other gives exactly its replacement", () => {
  const unit = fc.constantFrom("a", "b", " ", "\n", "\r", ".", "😀", "\u200D", "\u0301", "🇫", "字");
  const text = fc.string({ unit, maxLength: 30, size: "max" });
  const property = fc.property(text, text, (find, replace) => {
    const changes = merge(find, locate([{ find, replace }], find, "it"), [], find).changes;
    expect(applyChanges(find, changes)).toBe(replace);
    expect(changes.every(({ removed, inserted }) => removed.isWellFormed() && inserted.isWellFormed())).toBe(true);
  });
  fc.assert(property, { seed: 19, numRuns: 500 });
});

test("changes to a long text give what slicing gives, and can be undone", () => {
  const change = fc.tuple(fc.nat(), fc.nat(9_000), fc.nat(12_000));
  const property = fc.property(fc.array(change, { maxLength: 20, size: "max" }), (plans) => {
    let text = "";
    const changes = plans.map(([place, cut, length], index) => {
      const at = place % (text.length + 1);
      const made = { at, removed: text.slice(at, at + cut), inserted: "".padEnd(length, `${index}abcde`) };
      text = text.slice(0, at) + made.inserted + text.slice(at + cut);
      return made;
    });
    return applyChanges("", changes) === text && undoChanges(text, changes) === "";
  });
  fc.assert(property, { seed: 19, numRuns: 200 });
});

test("edits from any old versions lose no word, bring none back, and keep the order that each writer saw", () => {
  const plan = fc.record({ lag: fc.nat(6), place: fc.nat(), cut: fc.nat(3), added: fc.nat(3), around: fc.nat(3) });
  // Each word is one Chinese character, and so is still a word of its own if an overlap leaves it no space.
  const wordsOf = (text): string[] => text.match(/\S/g) ?? [];
  const property = fc.property(fc.array(plan, { maxLength: 25, size: "max" }), (plans) => {
    const [texts, versions, alive, intended] = [[""], [], new Set(), []];
    let count = 0;
    for (const { lag, place, cut, added, around } of plans) {
      const base = Math.max(0, versions.length - lag);
      const [old, newest] = [texts[base], texts.at(-1)];
      const seen: string[] = old.match(/\S */g) ?? [];
      const at = place % (seen.length + 1);
      const fresh = Array.from({ length: added }, () => `${String.fromCodePoint(0x4e00 + count++)} `);
      const [before, gone] = [seen.slice(Math.max(0, at - around), at), seen.slice(at, at + cut)];
      const after = seen.slice(at + cut, at + cut + around);
      const edit = { find: [...before, ...gone, ...after].join(""), replace: [...before, ...fresh, ...after].join("") };
      const { changes } = merge(old, locate([edit], old, "it"), versions.slice(base).flat(), newest);
      versions.push(changes);
      texts.push(applyChanges(newest, changes));
      for (const word of wordsOf(gone.join(""))) alive.delete(word);
      for (const word of wordsOf(fresh.join(""))) alive.add(word);
      if (edit.find) intended.push(wordsOf(old.replace(edit.find, edit.replace)));
    }
    const final = wordsOf(texts.at(-1));
    expect(final.toSorted()).toEqual([...alive].sort());
    for (const words of intended)
      expect(final.filter((word) => words.includes(word))).toEqual(words.filter((word) => alive.has(word)));
    // Whatever version a reader has, the rest bring it to the same text.
    for (const [version, text] of texts.entries())
      expect(applyChanges(text, versions.slice(version).flat())).toBe(texts.at(-1));
  });
  fc.assert(property, { seed: 19, numRuns: 200 });
});
