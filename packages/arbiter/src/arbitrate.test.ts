import { PurserError } from "@purser/core";
import { describe, expect, test, vi } from "vitest";
import { arbitrate, arbitrateWith } from "./arbitrate.js";

const sources = {
  primary: { trust: 0.95, recency: 1, verifiability: 1 },
  secondary: { trust: 0.8, recency: 0.9, verifiability: 0.9 },
  legacy: { trust: 0.25, recency: 0.3, verifiability: 0.6 },
  blog: { trust: 0.1, recency: 0.4, verifiability: 0.2 },
};
const says = (agent, conclusion, confidence?, ref?, more = {}) => ({
  agent,
  conclusion,
  confidence,
  evidence: ref ? [typeof ref === "string" ? { ref } : ref] : [],
  ...more,
});
const fail = () => {
  throw new Error("down");
};
const dissent = ({ rejected }) => rejected.map(({ claim, why }) => `${claim.agent} ${why}`);
const normal = [says("a", "10s", 0.8, "primary"), says("b", "30s", 0.6, "legacy")];
const open = { outcome: "needs_human", rung: "human" };

describe("evidence", () => {
  test("primary beats legacy by 0.76 to 0.027", async () => {
    expect(await arbitrate(normal, { sources })).toEqual({
      outcome: "decided",
      leader: "10s",
      rung: "evidence",
      conflict: "factual",
      reason: 'The answer is "10s", settled by the weight of evidence.',
      scores: { "10s": 0.76, "30s": 0.027 },
      rejected: [{ claim: normal[1], why: "outweighed" }],
      groupthinkSuspected: false,
      refs: ["primary"],
      independentSources: 1,
      warnings: [],
    });
  });

  test("legacy and blog do not outvote primary, however many cite them", async () => {
    const crowd = Array.from({ length: 40 }, (_, index) => says(`w${index}`, "30s", 1, index % 2 ? "legacy" : "blog"));
    const verdict = await arbitrate([normal[0], ...crowd], { sources });
    expect(verdict).toMatchObject({ outcome: "decided", leader: "10s", scores: { "10s": 0.76, "30s": 0.053 } });
  });

  test("a lead of exactly 0.2 is not enough", async () => {
    const verdict = await arbitrate([says("a", "x", 0.9, "p"), says("b", "y", 0.7, "q")], { verify: () => true });
    expect(verdict.rung).toBe("standing");
  });

  test("without sources or verify, refs weigh nothing", async () => {
    const verdict = await arbitrate([says("a", "x", 0.5, "primary"), says("b", "y", 0.9)]);
    expect(verdict).toMatchObject({ leader: "y", rung: "standing" });
  });

  test.each([
    ["is not a source", { sources }],
    ["is not returned by sources", { sources: async (ref) => (ref === "blog" ? sources.blog : undefined) }],
    ["fails verify", { verify: (ref) => ref === "blog" }],
  ])("a side loses if its ref %s", async (_, options) => {
    const verdict = await arbitrate([says("a", "x", 1, "constructor"), says("b", "y", 0.1, "blog")], options);
    expect(verdict).toMatchObject({ outcome: "decided", leader: "y", conflict: "hallucination" });
    expect(dissent(verdict)).toEqual(["a unsupported"]);
  });

  test.each([[says("b", "y", 0.1, "fake")], [says("b", "x", 1, "fake")], [says("b", "y", 1)]])(
    "a person decides if no ref resolves (%j)",
    async (other) => {
      const verdict = await arbitrate([says("a", "x", 1, "invented"), other], { sources });
      expect(verdict).toMatchObject({ ...open, conflict: "hallucination", refs: [] });
    },
  );

  test("a claim with invented refs adds no vote to a side that has real ones", async () => {
    const claims = [says("a", "x", 0.7, "p"), says("b", "y", 0.7, "q"), says("c", "y", 1, "fake")];
    expect(await arbitrate(claims, { verify: (ref) => ref !== "fake" })).toMatchObject(open);
  });

  test.each([
    { verify: (ref) => ref === "legacy" || fail() },
    { verify: (ref) => ref === "legacy" || undefined },
    { sources: (ref) => (ref === "legacy" ? sources.legacy : fail()) },
    { sources: () => ({ trust: 7 }) },
  ])("a check that breaks blames nobody and decides nothing (%#)", async (options) => {
    const verdict = await arbitrate(normal, options);
    expect(verdict).toMatchObject({ ...open, rejected: [], warnings: [expect.stringContaining('"primary"')] });
  });
});

describe("time and basis", () => {
  const policy = (newer, older, dates = ["2026-12-01", "2025"]) => [
    says("a", "delete", 0.5, { ref: newer, asOf: dates[0] }),
    says("b", "keep", 1, { ref: older, asOf: dates[1] }),
  ];

  test("the newer stands if no less trusted, and the older is superseded", async () => {
    const verdict = await arbitrate(policy("primary", "primary"), { sources });
    expect(verdict).toMatchObject({ outcome: "decided", leader: "delete", conflict: "temporal" });
    expect(dissent(verdict)).toEqual(["b superseded"]);
  });

  test("a newer blog supersedes nothing", async () => {
    const verdict = await arbitrate(policy("blog", "primary"), { sources });
    expect(verdict).toMatchObject({ outcome: "decided", leader: "keep", conflict: "temporal" });
  });

  test("nor does a date that nothing checked", async () => {
    expect(await arbitrate(policy("p", "q"))).toMatchObject({ leader: "keep", conflict: "temporal" });
  });

  test("a day is not newer than the year that holds it", async () => {
    const verdict = await arbitrate(policy("primary", "primary", ["2026-12-01", "2026"]), { sources });
    expect(verdict).toMatchObject({ leader: "keep", conflict: "factual" });
  });

  test("deleting goes to a person, who closes it", async () => {
    const person = vi.fn(({ leader }) => ({ conclusion: leader }));
    const verdict = await arbitrateWith({ person }, policy("primary", "primary"), {
      sources,
      irreversible: ["Delete."],
    });
    expect(person.mock.calls).toMatchObject([[{ ...open, leader: "delete", conflict: "temporal" }]]);
    expect(verdict).toMatchObject({ outcome: "decided", rung: "human" });
    expect(verdict.reason).toBe('The answer is "delete", settled by a person.');
    expect(dissent(verdict)).toEqual(["b superseded"]);
  });

  test.each(["10", "600"])("10 in minutes against %s in seconds is asked again", async (other) => {
    const person = vi.fn();
    const claims = [says("a", "10", 1, null, { basis: "minutes" }), says("b", other, 0.1, null, { basis: "seconds" })];
    expect(await arbitrateWith({ person }, claims)).toMatchObject({
      outcome: "reask",
      conflict: "basis",
      rejected: [],
    });
    expect(person).not.toHaveBeenCalled();
  });

  test("the first row that applies names the conflict", async () => {
    const [a, b] = policy("primary", "primary").map((claim) => ({ ...claim, basis: claim.agent }));
    expect(await arbitrate([a, b], { sources })).toMatchObject({ conflict: "temporal", outcome: "decided" });
    const verdict = await arbitrate([a, b, says("c", "archive", 1, "fake")], { sources });
    expect(verdict).toMatchObject({ conflict: "hallucination", leader: "delete" });
  });
});

describe("groupthink", () => {
  const echo = ["a", "b"].map((agent) => says(agent, "30s", 0.92, "legacy", { origin: "hint" }));

  test("agreement on legacy scores 0.0414 from one source, and is not an answer", async () => {
    const expected = { ...open, scores: { "30s": 0.0414 }, independentSources: 1, groupthinkSuspected: true };
    expect(await arbitrate(echo, { sources })).toMatchObject(expected);
  });

  test("the best uncited source is consulted, and answers 10s", async () => {
    const consult = vi.fn(() => "10s");
    const verdict = await arbitrate(echo, { sources, consult });
    expect(consult.mock.calls).toEqual([["primary"]]);
    expect(verdict).toMatchObject({ outcome: "decided", leader: "10s", refs: ["primary"], groupthinkSuspected: true });
    expect(verdict).toMatchObject({ scores: { "30s": 0.0414, "10s": 0.95 }, independentSources: 1 });
  });

  test("a source that agrees makes two", async () => {
    const verdict = await arbitrate(echo, { sources, consult: () => "30S" });
    expect(verdict).toMatchObject({ outcome: "decided", leader: "30s", independentSources: 2, rejected: [] });
  });

  test.each([
    { sources, consult: fail },
    { sources, consult: () => undefined },
    { sources, consult: () => null },
    { sources: { legacy: sources.legacy }, consult: () => "10s" },
    { sources: { legacy: sources.legacy, blog: sources.blog }, consult: () => "10s" },
    { sources: (ref) => sources[ref], consult: () => "10s" },
    { sources: { legacy: sources.legacy, blog: sources.blog }, consult: () => "30s" },
  ])("without a second opinion of any weight, a person decides (%#)", async (options) => {
    expect(await arbitrate(echo, options)).toMatchObject({ ...open, leader: "30s", warnings: [expect.any(String)] });
  });

  test("one strong source, or two independent weak ones, is not suspect", async () => {
    for (const refs of [Array(2).fill("secondary"), ["legacy", "blog"]]) {
      const claims = refs.map((ref, index) => says(`w${index}`, "x", 1, ref));
      expect(await arbitrate(claims, { sources })).toMatchObject({ rung: "agreement", groupthinkSuspected: false });
    }
  });
});

describe("standing", () => {
  test("0.71 to 0.69 decides nothing", async () => {
    const verdict = await arbitrate([says("a", "x", 0.71), says("b", "y", 0.69)]);
    expect(verdict).toMatchObject({ ...open, leader: "x", scores: { x: 0.71, y: 0.69 }, rejected: [] });
  });

  test("two independent supporters beat one, but 51 do not beat 50", async () => {
    const votes = (count) => Array.from({ length: count }, (_, index) => says(`w${index}`, index % 2));
    expect(await arbitrate(votes(3))).toMatchObject({ outcome: "decided", leader: 0, independentSources: 2 });
    expect(await arbitrate(votes(101))).toMatchObject({ ...open, leader: 0 });
  });

  test.each([{ model: "m" }, { origin: "hint" }, { evidence: [{ ref: "r" }] }, { agent: "a" }])(
    "supporters that share %j count once",
    async (shared) => {
      const claims = [says("a", "x", 1, null, shared), says("b", "x", 1, null, shared), says("c", "y", 1)];
      expect(await arbitrate(claims)).toMatchObject({ ...open, scores: { x: 1, y: 1 } });
    },
  );

  test("dependence passes through a third claim", async () => {
    const claims = [
      says("a", "x", 1, "r"),
      says("b", "x", 1, null, { model: "m" }),
      says("c", "x", 1, "r", { model: "m" }),
    ];
    expect((await arbitrate(claims)).independentSources).toBe(1);
  });

  test("stating no confidence does not beat stating one", async () => {
    expect(await arbitrate([says("a", "x", 0.7), says("b", "y")])).toMatchObject(open);
  });

  test("weights written by hand apply by role", async () => {
    const standing = { agents: { expert: { weight: 0.9, accuracy: 0.5, cases: 1 } } };
    const verdict = await arbitrate([says("a", "x"), says("b", "y", undefined, null, { role: "expert" })], {
      standing,
    });
    expect(verdict).toMatchObject({ outcome: "decided", scores: { x: 0.5, y: 0.9 } });
  });

  test("names of Object's own members are just text", async () => {
    const claims = [says("__proto__", "__proto__", 1), says("constructor", "constructor", 0.5)];
    const { leader, scores } = await arbitrate(claims, { standing: { agents: {}, overlap: {} } });
    expect([leader, JSON.stringify(scores)]).toEqual(["__proto__", '{"__proto__":1,"constructor":0.5}']);
  });

  test.each([2, 30_000])("30,000 claims on one model, for %i conclusions, are settled", async (sides) => {
    const claims = Array.from({ length: 30_000 }, (_, index) =>
      says(`w${index}`, index % sides, 1, { ref: `r${index}`, asOf: "2026" }, { model: "m" }),
    );
    const standing = { agents: { w0: { weight: 0.5, accuracy: 0.5, cases: 1 } }, overlap: {} };
    const judge = () => ({ winner: null, refs: [] });
    expect(await arbitrate(claims, { verify: () => true, standing, judge })).toMatchObject(open);
  });
});

describe("rules and people", () => {
  test("the first rule that answers overrules the evidence", async () => {
    const verdict = await arbitrate(normal, { sources, rules: [() => undefined, () => null, () => "30S", fail] });
    expect(verdict).toMatchObject({ outcome: "decided", rung: "rules", leader: "30s" });
    expect(dissent(verdict)).toEqual(["a overruled"]);
  });

  test.each([fail, async () => fail(), () => Number.NaN])(
    "a broken rule lets nothing else decide (%#)",
    async (rule) => {
      expect(await arbitrate(normal, { sources, rules: [rule, () => "10s"] })).toMatchObject(open);
    },
  );

  test.each(["plan", "resource", "preference", "meaning"])("a %s goes from rules to a person", async (dispute) => {
    const [verify, judge] = [vi.fn(), vi.fn()];
    expect(await arbitrate(normal, { dispute, verify, judge })).toMatchObject({ ...open, conflict: dispute });
    expect([verify.mock.calls, judge.mock.calls]).toEqual([[], []]);
    expect(await arbitrate(normal, { dispute, rules: [() => "30s"] })).toMatchObject({ rung: "rules" });
    expect(await arbitrate([normal[0]], { dispute })).toMatchObject({ rung: "agreement", conflict: "none" });
  });

  test.each([
    [[says("a", "Drop."), says("b", "drop")], {}],
    [normal, { rules: [() => "drop"] }],
    [[says("a", "x", 1, "blog"), says("b", "x", 1, "blog")], { sources, consult: () => "drop" }],
    [normal, { irreversible: fail }],
  ])("what is irreversible goes to a person from any rung (%#)", async (claims, options) => {
    expect(await arbitrate(claims, { irreversible: (said) => said === "drop", ...options })).toMatchObject(open);
  });

  test("a person may give an answer that nobody claimed, or leave it open", async () => {
    const tie = [says("a", "x"), says("b", "y")];
    const verdict = await arbitrateWith({ person: () => ({ conclusion: "z" }) }, tie);
    expect(verdict).toMatchObject({ outcome: "decided", rung: "human", leader: "z" });
    expect(dissent(verdict)).toEqual(["a overruled", "b overruled"]);
    expect(await arbitrateWith({ person: () => undefined }, tie)).toMatchObject(open);
    await expect(arbitrateWith({ person: fail }, tie)).rejects.toThrow("down");
  });

  test("normalize replaces the comparison", async () => {
    const normalize = (said) => String(Number.parseInt(said, 10));
    const verdict = await arbitrate([says("a", "10s"), says("b", "10 seconds")], { normalize });
    expect(verdict).toMatchObject({ rung: "agreement", scores: { 10: 1 } });
  });
});

test.each([
  [[], {}, "at least one claim"],
  [undefined, {}, "claims"],
  [[says("a", "x", 80)], {}, "claims[0].confidence: expected a number from 0 to 1"],
  [[says("a", "x", Number.NaN)], {}, "confidence"],
  [[says("a", "x", 1, { ref: "r", asOf: "yesterday" })], {}, "asOf: expected an ISO 8601"],
  [[{ agent: "a" }], {}, "conclusion"],
  [[says("a", new Map())], {}, "expected JSON"],
  [normal, { source: sources }, '"source"'],
  [normal, { sources: new Map() }, "plain object"],
  [normal, { sources: { r: { trust: 95 } } }, 'The source "r"'],
  [normal, { dispute: "taste" }, "dispute"],
  [normal, { standing: { agents: { a: { weight: 1 } } } }, 'The standing of "a"'],
  [normal, { standing: { agents: {}, overlap: { a: { b: -1 } } } }, "overlap"],
  [normal, { normalize: () => 1 }, "must return a string"],
  [normal, { normalize: fail }, "normalize threw (down)"],
])("bad input is refused with its cause (%#)", async (claims, options, cause) => {
  const error = await arbitrate(claims, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(PurserError);
  expect(error.message).toContain(cause);
});

test("a verdict speaks of a track record only if a claimant has one", async () => {
  const claims = [says("a", "10s", 0.9), says("b", "30s", 0.2)];
  const standing = { agents: { a: { accuracy: 0.9, weight: 0.9, cases: 20 } } };
  expect((await arbitrate(claims)).reason).toContain("settled by the confidence of independent supporters");
  expect((await arbitrate(claims, { standing })).reason).toContain("settled by confidence and track record");
});
