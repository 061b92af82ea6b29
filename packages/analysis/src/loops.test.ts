import { expect, test } from "vitest";
import { findLoop, gistOf } from "./loops.js";

const limits = { laps: 12, repeatedLaps: 3 };

/** The chain, newest first, of a message that visits these agents in order. */
const visiting = (path, gist = () => "same") =>
  [...path.slice(1)].map((to, hop) => ({ from: path[hop], to, gist: gist(hop) })).reverse();
const changing = (hop) => `hop ${hop}`;
const named = (loop) => loop?.lap.map(({ from }) => from).join("");

test("three whole laps that repeat are a loop, named from where they began", () => {
  expect(findLoop(visiting("ababab"), limits)).toBeUndefined();
  expect(findLoop(visiting("abababa"), limits)).toMatchObject({ laps: 3, limit: "repeatedLaps" });
  expect(named(findLoop(visiting("abababab"), limits))).toBe("ab");
  expect(named(findLoop(visiting("xabcabcabcab"), limits))).toBe("abc");
});

test("twelve laps are a loop whatever they say, and eleven are not", () => {
  expect(findLoop(visiting("ab".repeat(12), changing), limits)).toBeUndefined();
  expect(findLoop(visiting(`${"ab".repeat(12)}a`, changing), limits)).toMatchObject({ laps: 12, limit: "laps" });
});

test("the same question with changing answers is not a repeat", () => {
  const gist = (hop) => (hop % 2 === 0 ? "next?" : `ticket ${hop}`);
  expect(findLoop(visiting("ab".repeat(6), gist), limits)).toBeUndefined();
});

test("a hub that asks many others once each is no loop", () => {
  expect(
    findLoop(visiting(`${[..."abcdefgijklmnopq"].map((other) => `h${other}`).join("")}h`), limits),
  ).toBeUndefined();
});

test("a gist ignores counters and key order, and nothing else", () => {
  expect(gistOf({ round: 1, say: "hi", meta: { attempt_no: 1 } })).toBe(
    gistOf({ say: "hi", meta: { attempt_no: 2 }, round: 2 }),
  );
  expect(gistOf({ amount: 1 })).not.toBe(gistOf({ amount: 2 }));
  expect(gistOf({ turn: "left" })).not.toBe(gistOf({ turn: "right" }));
});

test("a ring whose 200 laps are longer than the chain that is read is still stopped there", () => {
  const ring = (trips: number) =>
    Array.from({ length: 500 }, (_, age) => ({
      from: `${(age + 1) % 5}`,
      to: `${age % 5}`,
      gist: `${age}`,
      isFresh: true,
      trips,
    }));
  const limits = { laps: 12, repeatedLaps: 3, modelLaps: 200 };

  expect(findLoop(ring(199), limits)).toMatchObject({ laps: 199, limit: undefined });
  expect(findLoop(ring(200), limits)).toMatchObject({ laps: 200, limit: "modelLaps" });
});
