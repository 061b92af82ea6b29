import { expect, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { jobs, office } from "./batch-helpers.js";

test("a total holds across runs and resumes, buys whole lines, and goes on when it is raised", async () => {
  const { batch, rows, begun, spent } = await office(jobs(40, { costs: [5, 5] }));
  const first = await batch("--usd", "0.305");
  expect(first).toMatchObject({ code: 1, stderr: expect.stringContaining("The budget has run out") });
  const kept = rows();
  expect(kept.map(({ stopReason }) => stopReason)).toEqual(Array(30).fill("done"));

  await batch();
  expect(await spent()).toBe(300);
  expect((await batch("--usd", "0.4")).code).toBe(0);
  expect(rows().slice(0, 30)).toEqual(kept);
  expect(begun()).toHaveLength(40);
});

test("the shares of runs in flight count against the total, after a SIGKILL too", async () => {
  const { begin, client, rows, spent } = await office(jobs(6, { costs: [30], asks: true }));
  const flags = ["--tokens", "100", "--run-tokens", "30"];
  const first = begin(...flags);
  await first.says(/Line 3 waits/);
  first.child.kill("SIGKILL");
  await first.ended;
  const second = begin(...flags);
  await second.says(/Line 3 waits/);
  await eventually(() => client.approvals.list()).toHaveLength(3);
  for (const { id } of await client.approvals.list()) await client.approvals.decide(id, { approved: true });

  expect((await second.ended).stderr).toContain("The budget has run out");
  expect(rows()).toHaveLength(3);
  expect(await spent()).toBe(90);
});

test("a line that the money stopped keeps its partial result, and goes on only when there is more", async () => {
  const { batch, rows, spent } = await office([{ text: "a" }, { text: "b", costs: [10, 20] }, { text: "c" }]);
  await batch("--tokens", "25");
  await batch("--tokens", "25");
  expect(rows()).toMatchObject([{ output: "A" }, { stopReason: "budget_exhausted", partial: "paid 10" }]);
  expect(await spent()).toBe(20);

  const { stdout } = await batch("--tokens", "60", "--json");
  expect(JSON.parse(stdout)).toMatchObject({ lines: 3, pending: 0, ended: { done: 3 }, spent: { tokens: 50 } });
  expect(await spent()).toBe(50);
});

test("a default share grows for a large first call, but a budget that the user set does not", async () => {
  const inputs = [{ text: "too dear", costs: [5_000] }, { text: "small" }, { text: "large", costs: [600] }];
  const { batch, rows } = await office(inputs);
  const reasons = () => rows().map(({ stopReason }) => stopReason);
  await batch("--usd", "1");
  expect(reasons()).toEqual(["budget_exhausted", "done", "done"]);

  const fixed = await office(inputs);
  await fixed.batch("--usd", "1", "--run-usd", "0.1");
  expect(fixed.rows()).toMatchObject([{}, { output: "SMALL" }, { stopReason: "budget_exhausted" }]);
  await fixed.batch("--usd", "1", "--run-usd", "0.6");
  expect(fixed.rows()[2]).toMatchObject({ output: "LARGE" });
  expect(fixed.begun()).toEqual(["large", "small", "too dear"]);
});

test("it stops when lines in a row cannot begin on all that is left, but not for large ones here and there", async () => {
  const [small, large] = [
    { text: "small", costs: [1] },
    { text: "large", costs: [500] },
  ];
  const mixed = [small, large, large, small, large, large, small];
  const { batch, rows } = await office([...mixed, ...Array(20).fill(large)]);
  expect((await batch("--tokens", "100", "--concurrency", "1")).stderr).toContain("The budget has run out");
  expect(rows().filter(({ output }) => output)).toHaveLength(3);
  expect(rows()).toHaveLength(mixed.length + 3);
});

test("a call's output limit is not lowered for a share that can grow, and is when there is no more", async () => {
  const ample = await office(jobs(6, { generates: true }));
  await ample.batch("--tokens", "12000", "--concurrency", "4");
  expect(ample.rows().map(({ output }) => output)).toEqual(Array(6).fill(4_096));

  const scant = await office(jobs(6, { generates: true }));
  await scant.batch("--tokens", "3000", "--concurrency", "1");
  expect(scant.rows().map(({ output }) => output > 2_500 && output < 3_000)).toEqual(Array(6).fill(true));
});
