import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { arbitrate, arbitrateWith } from "./arbitrate.js";
import { calibrate } from "./calibrate.js";
import { keyOf } from "./key.js";

const RUNS = { seed: 1, numRuns: 1_000 };
const sources = { p: { trust: 0.9 }, q: { trust: 0.9 }, r: { trust: 0.2 }, s: { trust: 0.2 }, t: { trust: 0.6 } };
const rarely = (...values) => fc.constantFrom(...values, ...Array(values.length * 3).fill(undefined));
const conclusion = fc.constantFrom("xylo", "Xylo.", "yarn", "zinc", "__proto__");
const claim = fc.record({
  agent: fc.constantFrom("a", "b", "c", "d", "e"),
  conclusion,
  confidence: fc.constantFrom(undefined, 0.1, 0.7, 0.7, 0.8),
  basis: fc.constantFrom("days", "hours", ...Array(20).fill(undefined)),
  model: rarely("m", "n"),
  origin: rarely("hint"),
  evidence: fc.array(fc.record({ ref: fc.constantFrom(..."pqrs", "fake"), asOf: rarely("2025", "2026-01-01") }), {
    maxLength: 2,
  }),
});
const claims = fc.array(claim, { minLength: 1, maxLength: 7 });
const standing = fc.option(
  fc.array(fc.record({ claims, truth: conclusion })).map((history) => calibrate(history)),
  { nil: undefined },
);
const failing = () => Promise.reject(new Error("down"));
const citing = (side) => ({ winner: side.label, refs: side.evidence.map(({ ref }) => ref) });
const badJudge = fc.oneof(
  fc.constant(failing),
  fc.jsonValue().map((reply) => () => reply),
  fc.nat().map((place) => (sides) => citing(sides[place % sides.length])),
  fc.constantFrom([], ["never shown"]).map((refs) => (sides) => ({ ...citing(firstByName(sides)), refs })),
);
const firstByName = (sides) => sides.toSorted((one, other) => (one.conclusion < other.conclusion ? -1 : 1))[0];

/** The verdict, and every call of a hook, in order. Fails if two hooks are ever in flight together. */
async function observe(given, { judge, verifies, ...options }) {
  const calls = [];
  let busy = false;
  const watched =
    (hook) =>
    async (...args) => {
      calls.push(busy ? "overlap" : structuredClone(args));
      busy = true;
      await setImmediate();
      busy = false;
      return hook(...args);
    };
  const verdict = await arbitrateWith({ person: watched(() => undefined) }, given, {
    ...options,
    rules: [watched(() => undefined)],
    verify: verifies ? watched((ref, { agent }) => ref !== "q" || agent !== "a") : undefined,
    consult: watched(() => "yarn"),
    judge: watched(judge),
  });
  expect(calls).not.toContain("overlap");
  return JSON.stringify({ verdict, calls });
}

test("arrival order changes neither the verdict nor any call of a hook", async () => {
  const orders = claims.chain((all) => fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length })));
  const options = fc.record({
    sources: fc.constantFrom(sources, undefined),
    verifies: fc.boolean(),
    standing,
    judge: fc.oneof(
      badJudge,
      fc.constant((sides) => citing(firstByName(sides))),
    ),
  });
  await fc.assert(
    fc.asyncProperty(orders, options, async ([one, other], given) => {
      expect(await observe(other, given)).toBe(await observe(one, given));
    }),
    RUNS,
  );
});

test("there is never a made-up winner, and a reason never gives a loser away", async () => {
  const options = fc.record({ sources: fc.constantFrom(sources, undefined), standing, irreversible: rarely(["zinc"]) });
  await fc.assert(
    fc.asyncProperty(claims, options, badJudge, async (given, chosen, judge) => {
      const verdict = await arbitrate(given, { ...chosen, judge, consult: failing });
      const { outcome, leader, rung, reason, refs } = verdict;
      expect(await arbitrate(given, chosen)).toMatchObject({ outcome, leader, rung });
      expect(given.map((made) => made.conclusion)).toContain(leader);
      for (const key of given.map((made) => keyOf(made.conclusion))) {
        expect(reason.toLowerCase().includes(key)).toBe(outcome === "decided" && key === keyOf(leader));
      }
      if (outcome !== "decided") return;
      expect(verdict.groupthinkSuspected).toBe(false);
      expect(chosen.irreversible ?? []).not.toContain(leader);
      if (chosen.sources) expect(refs).not.toContain("fake");
      if (verdict.conflict === "hallucination") expect(verdict.rejected).not.toEqual([]);
      for (const [key, score] of Object.entries(verdict.scores)) {
        if (key !== keyOf(leader)) expect(score).toBeLessThanOrEqual(verdict.scores[keyOf(leader)]);
      }
    }),
    RUNS,
  );
});
