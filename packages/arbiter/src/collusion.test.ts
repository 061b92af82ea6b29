import { describe, expect, test } from "vitest";
import { arbitrate } from "./arbitrate.js";
import { findCollusion } from "./collusion.js";

const claimsOf = (answers) => Object.entries(answers).map(([agent, conclusion]) => ({ agent, conclusion }));
/** Each role is wrong once in its period, so those of one period are copies. */
const cases = (length, periods) =>
  Array.from({ length }, (_, at) => ({
    claims: Object.entries(periods).map(([agent, period]) => ({ agent, conclusion: at % period ? "right" : "wrong" })),
    truth: "right",
  }));
const named = (history) => findCollusion(history).pairs.map(({ roles }) => roles.join());

describe("finding pairs", () => {
  test("a pair comes with its counts, beside what is usual", () => {
    expect(findCollusion(cases(120, { b: 3, a: 3, c: 4 }))).toEqual({
      falseAlarmRate: 0.01,
      tested: 3,
      pairs: [
        {
          roles: ["a", "b"],
          cases: 120,
          sameMistakes: 40,
          share: 1,
          usualShare: expect.closeTo(10 / 60, 6),
          pValue: expect.closeTo(3 * 2 * 2 ** -30, 10),
        },
      ],
    });
  });

  test("nothing is tested without a third role, or with few cases", () => {
    for (const history of [[], cases(500, { a: 3, b: 3 }), cases(19, { a: 3, b: 3, c: 4 })]) {
      expect(findCollusion(history)).toMatchObject({ tested: 0, pairs: [] });
    }
  });

  test("a ring of three does not hide itself", () => {
    expect(named(cases(200, { a: 3, b: 3, c: 3, d: 4 }))).toEqual(["a,b", "a,c", "b,c"]);
  });

  test("what most of a panel shares is put down to the questions", () => {
    expect(named(cases(200, { a: 3, b: 3, c: 3, d: 3, e: 4 }))).toEqual([]);
  });

  test("roles that were seldom there do not outvote a witness that always was", () => {
    const visits = ["x", "y", "z"].flatMap((guest) => cases(20, { a: 3, b: 3, c: 4, [guest]: 5 }));
    expect(named([...cases(200, { a: 3, b: 3, c: 4 }), ...visits])).toEqual(["a,b"]);
  });

  test("a question that is asked again counts once", () => {
    const history = cases(300, { a: 3, b: 3, c: 4 });
    const again = history.map((one, at) => ({ ...one, question: `q${at % 24}` }));
    expect([named(history), named(again)]).toEqual([["a,b"], []]);
  });

  test("instances are known by their role, whatever its name, and conclusions by `normalize`", () => {
    const history = cases(120, { one: 3, two: 3, three: 3, other: 4 }).map(({ claims, truth }) => ({
      truth,
      claims: claims.map(({ agent, conclusion }) => ({
        agent,
        role: { one: "__proto__", two: "__proto__", three: "constructor" }[agent],
        conclusion: `${conclusion}, says ${agent}`,
      })),
    }));
    const normalize = (text) => text.split(",")[0];
    const found = findCollusion(history, { normalize });
    expect(found.pairs).toMatchObject([{ roles: ["__proto__", "constructor"], cases: 120 }]);
    const backwards = history.toReversed().map(({ claims, truth }) => ({ claims: claims.toReversed(), truth }));
    expect(findCollusion(backwards, { normalize })).toEqual(found);
  });

  test("bad input is refused by name", async () => {
    for (const falseAlarmRate of [0, 1, Number.NaN, "1%"]) {
      expect(() => findCollusion([], { falseAlarmRate })).toThrow(/falseAlarmRate.*above 0 and below 1/s);
    }
    expect(() => findCollusion([{ claims: [] }])).toThrow(expect.objectContaining({ code: "invalid_history" }));
    await expect(arbitrate(claimsOf({ a: 1 }), { collusion: true })).rejects.toThrow("what findCollusion returned");
  });
});

describe("counting a pair as one source", () => {
  const flagged = (...pairs) => ({ pairs: pairs.map((pair) => ({ roles: [...pair] })) });

  test("it no longer outvotes one role, and the verdict says why", async () => {
    const claims = claimsOf({ a: "x", b: "x", c: "y" });
    const apart = await arbitrate(claims);
    expect(apart).toMatchObject({ outcome: "decided", independentSources: 2 });
    expect(apart).not.toHaveProperty("countedAsOne");
    expect(await arbitrate(claims, { collusion: flagged("ab") })).toMatchObject({
      outcome: "needs_human",
      independentSources: 1,
      countedAsOne: [["a", "b"]],
    });
  });

  test("a pair that disagrees, or is one source already, changes nothing", async () => {
    const claims = claimsOf({ a: "x", b: "y", c: "y" }).map((claim) => ({ ...claim, model: "same" }));
    expect(await arbitrate(claims, { collusion: flagged("ab", "bc", "az") })).toEqual(await arbitrate(claims));
  });

  test("a chain of pairs does not make one source of a panel, in whatever order claims come", async () => {
    const claims = claimsOf({ a: "x", b: "x", c: "x", d: "x", e: "x", f: "y" });
    const collusion = flagged("ab", "bc", "cd", "de");
    const verdict = await arbitrate(claims, { collusion });
    expect(verdict).toMatchObject({ outcome: "decided", independentSources: 3, countedAsOne: [[..."ab"], [..."cd"]] });
    expect(await arbitrate(claims.toReversed(), { collusion })).toEqual(verdict);
  });

  test("the better record speaks for it", async () => {
    const record = (weight) => ({ weight, accuracy: weight, cases: 50 });
    const standing = { agents: { a: record(0.2), b: record(0.9), c: record(0.5) } };
    const { scores } = await arbitrate(claimsOf({ a: "x", b: "x", c: "y" }), { standing, collusion: flagged("ab") });
    expect(scores).toEqual({ x: 0.9, y: 0.5 });
  });

  test("its agreement on weak evidence is groupthink", async () => {
    const claims = ["a", "b"].map((agent) => ({ agent, conclusion: "x", evidence: [{ ref: agent }] }));
    const sources = { a: { trust: 0.3 }, b: { trust: 0.3 } };
    expect((await arbitrate(claims, { sources })).groupthinkSuspected).toBe(false);
    expect((await arbitrate(claims, { sources, collusion: flagged("ab") })).groupthinkSuspected).toBe(true);
  });
});
