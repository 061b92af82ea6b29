import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { encodeVector } from "../search/vectors.js";
import { AnswerIndex } from "./answers.js";
import { BALANCE_CAP, MILLION, NO_CHANGES, offerRepeat, offerSimilar } from "./ledger.js";

const MAX_ERROR = 0.02;

/** The streams of a linear generator's nearby seeds are alike, so their failures come together. */
function seeded(seed) {
  const bytes = createHash("shake128", { outputLength: 100_000 }).update(String(seed)).digest();
  let drawn = 0;
  return () => bytes.readUInt32BE(4 * drawn++) / 2 ** 32;
}

/** Every request has an earlier answer at hand, which is wrong as often as `wrongAt` says. */
function play(seed, offerOf, wrongAt, count = 12_000) {
  const random = seeded(seed);
  const ledger = { balances: NO_CHANGES, requests: 0, repeats: 0 };
  const change = (amounts, sign) => {
    ledger.balances = ledger.balances.map((balance, index) => Math.min(BALANCE_CAP, balance + sign * amounts[index]));
  };
  let [hits, wrong, worst] = [0, 0, 0];
  while (ledger.requests < count) {
    const offer = offerOf(ledger);
    change(
      NO_CHANGES.map(() => MAX_ERROR * MILLION),
      1,
    );
    const isWrong = random() < wrongAt(++ledger.requests);
    if (!offer || ledger.balances[offer.needs.number - 1] < offer.needs.balance) continue;
    if (random() < offer.chance) change(offer.failureCosts, -isWrong);
    else {
      change(offer.hitCosts, -1);
      [hits, wrong, ledger.repeats] = [hits + 1, wrong + isWrong, ledger.repeats + 1];
      worst = Math.max(worst, wrong / ledger.requests);
    }
  }
  return { hits: hits / count, error: wrong / count, worst };
}

const seeds = Array.from({ length: 40 }, (_, seed) => seed);
const deluded = (ledger) => offerSimilar(ledger, MAX_ERROR, 0);

test.for([
  ["always", () => 1],
  ["a little too often", () => 0.04],
  ["from halfway on", (request) => Number(request > 6_000)],
  ["in bursts", (request) => Number(request % 1_000 < 50)],
])("the error is bounded at all times, though answers that are thought safe are wrong %s", ([, wrongAt]) => {
  const overs = seeds.filter((seed) => play(seed, deluded, wrongAt).worst > MAX_ERROR);
  expect(overs.length / seeds.length).toBeLessThanOrEqual(0.05);
});

test("answers that are right are mostly given", () => {
  expect(play(1, deluded, () => 0).hits).toBeGreaterThan(0.75);
});

test("repeats whose answers change halfway stay within the bound", () => {
  const errors = seeds.map(
    (seed) =>
      play(
        seed,
        (ledger) => offerRepeat(ledger, MAX_ERROR),
        (request) => Number(request > 6_000),
      ).error,
  );
  expect(errors.filter((error) => error > MAX_ERROR).length / seeds.length).toBeLessThanOrEqual(0.05);
});

test("a run of failed checks drops every earlier answer, and a few scattered ones do not", () => {
  const index = new AnswerIndex();
  const keep = (id, wasWrong) =>
    index.apply(id, { setting: "s", trial: { risk: 0.01, wasWrong } }, encodeVector([1, 0]));
  for (let number = 0; number < 200; number++) keep(`early ${number}`, number % 50 === 0);
  expect(index.has("early 1")).toBe(true);
  for (const id of "abc") keep(id, true);
  expect([index.has("early 1"), index.nearest("s", encodeVector([1, 0]))]).toEqual([
    false,
    [{ id: "c", similarity: 1 }],
  ]);
});
