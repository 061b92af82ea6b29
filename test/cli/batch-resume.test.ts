import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { office } from "./batch-helpers.js";

async function payroll(lines: string[]) {
  const own = await office(lines);
  const begin = (...flags: string[]) => own.launch(["batch", "payer", "--input", "in.jsonl", ...flags]);
  const paid = () => readFileSync(own.path("paid.txt"), "utf8").split("\n").slice(0, -1).sort();
  return { ...own, begin, paid, reasons: () => own.rows().map(({ stopReason }) => stopReason) };
}

test("lines that ran out of budget after they paid go on with more, and pay once", async () => {
  const { begin, paid, reasons, rows } = await payroll(["ann", "bob"]);
  await begin("--run-tokens", "50").ended;
  expect([reasons(), paid()]).toEqual([Array(2).fill("budget_exhausted"), ["ann", "bob"]]);
  await begin("--run-tokens", "50", "--retry").ended;
  const { code } = await begin("--run-tokens", "200").ended;

  expect([code, reasons(), paid()]).toEqual([0, ["done", "done"], ["ann", "bob"]]);
  expect(rows().map(({ spent }) => spent.tokens)).toEqual([100, 100]);
});

test("a line that was removed while in flight, and is put back, does not pay again", async () => {
  const { begin, paid, save, client, reasons } = await payroll(["wait for ann"]);
  const first = begin();
  await eventually(() => client.approvals.list()).toHaveLength(1);
  first.child.kill("SIGKILL");
  await first.ended;
  save(["bob"]);
  await begin().ended;
  save(["wait for ann"]);
  const last = begin();
  await eventually(() => client.approvals.list()).toHaveLength(1);
  await client.approvals.decide((await client.approvals.list())[0].id, { approved: true });
  await last.ended;

  expect([reasons(), paid()]).toEqual([["done"], ["bob", "wait for ann"]]);
});
