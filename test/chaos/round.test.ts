import { expect, test } from "vitest";
import { FAULTS } from "./faults.js";
import { judge } from "./judge.js";
import { playRound } from "./round.js";
import { SABOTAGES, sabotagedLua } from "./sabotage.js";

test("a short round, with every kind of fault, breaks no promise", { timeout: 300_000 }, async () => {
  const round = await playRound({ seed: 1, runs: 120, faults: Object.keys(FAULTS).length });

  expect(judge(round)).toEqual([]);
  expect(round.runs).toHaveLength(120);
  expect(round.inflicted).toEqual(expect.arrayContaining(["kill a worker", "freeze a worker", "restart Redis"]));
});

test.for(Object.keys(SABOTAGES))("--break %s still finds its guard in the Lua", (name) => {
  expect(sabotagedLua(name).text).not.toContain(SABOTAGES[name].find);
});
