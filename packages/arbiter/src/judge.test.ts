import { expect, test, vi } from "vitest";
import { arbitrate, arbitrateWith } from "./arbitrate.js";

const claimsFor = (...conclusions) =>
  conclusions.map((conclusion) => ({
    agent: `agent-${conclusion}`,
    conclusion,
    confidence: 0.7,
    model: `model-${conclusion}`,
    evidence: [{ ref: `doc/${conclusion}` }],
  }));
const forY = (refs) => (sides) => ({ winner: sides.find(({ conclusion }) => conclusion === "y").label, refs });

test("the judge sees both orders, without agents or confidence, and decides if it is consistent", async () => {
  const judge = vi.fn(forY(["doc/y"]));
  const verdict = await arbitrateWith({ judgeModel: "another" }, claimsFor("x", "y"), { judge });
  const side = (label, conclusion) => ({ label, conclusion, evidence: [{ ref: `doc/${conclusion}` }] });
  expect(judge.mock.calls).toEqual([[[side("A", "x"), side("B", "y")]], [[side("A", "y"), side("B", "x")]]]);
  expect(verdict).toMatchObject({ outcome: "decided", rung: "judge", leader: "y", warnings: [] });
});

test("the judge reads each quote that passes verify, and the reason says whether its winner had one", async () => {
  const [x, y] = claimsFor("x", "y");
  const quoting = { ...y, evidence: ["It is y.", "Made up.", "It is y."].map((quote) => ({ ref: "doc/y", quote })) };
  const verify = vi.fn((_ref, _claim, { quote }) => quote !== "Made up.");
  const judge = vi.fn(forY(["doc/y"]));
  const { reason } = await arbitrate([x, quoting], { judge, verify });
  expect(verify.mock.calls.map(([, , { quote }]) => quote)).toEqual([undefined, "It is y.", "Made up."]);
  expect(judge.mock.calls[0][0][1].evidence).toEqual([{ ref: "doc/y", quote: "It is y." }]);
  expect(reason).toContain("on the quoted evidence");
  expect((await arbitrate([x, y], { judge })).reason).toContain("no source quoted");
});

test("a judge on a claimant's model draws a warning", async () => {
  const { warnings } = await arbitrateWith({ judgeModel: "model-x" }, claimsFor("x", "y"), { judge: forY(["doc/y"]) });
  expect(warnings).toEqual([expect.stringContaining("model-x")]);
});

test.each([
  ["failed", () => Promise.reject(new Error("down"))],
  ["not a ruling", () => "y, clearly"],
  ["abstained", () => ({ winner: null, refs: [] })],
  ["does not exist", () => ({ winner: "Z", refs: ["doc/y"] })],
  ["not shown", forY(["doc/y", "doc/invented"])],
  ["none of its winner's", forY([])],
  ["none of its winner's", forY(["doc/x"])],
])("a judge's ruling is void, with the warning %j", async (warning, judge) => {
  const verdict = await arbitrate(claimsFor("x", "y"), { judge });
  expect(verdict).toMatchObject({ outcome: "needs_human", warnings: [expect.stringContaining(warning)] });
});

test.each([2, 3, 4, 5])("a judge that favours any one place among %i sides disagrees with itself", async (count) => {
  for (let place = 0; place < count; place++) {
    const judge = (sides) => ({ winner: sides[place].label, refs: [sides[place].evidence[0].ref] });
    const verdict = await arbitrate(claimsFor(..."vwxyz".slice(0, count)), { judge });
    expect(verdict).toMatchObject({ outcome: "needs_human", warnings: [expect.stringContaining("itself")] });
  }
});

test("the judge is not paid when it could cite nothing", async () => {
  const judge = vi.fn();
  const opinions = claimsFor("x", "y").map((claim) => ({ ...claim, evidence: [] }));
  expect((await arbitrate(opinions, { judge })).outcome).toBe("needs_human");
  expect(judge).not.toHaveBeenCalled();
});
