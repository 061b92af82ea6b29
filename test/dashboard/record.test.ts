import { defineAgent } from "purser";
import { expect } from "vitest";
import { gate } from "../support/gate.js";
import { expectAccessible } from "./accessible.js";
import { card, goTo, link, rowsOf, shows, test, textsOf } from "./helpers.js";

const markup = "<img src=x onerror=1>";

test("a live run's tables add up to its heading, even when it spends between two reads", async ({
  rig,
  page,
  visit,
}) => {
  const worker = defineAgent({
    role: "worker",
    async run(ctx, usd) {
      await ctx.charge({ usd, tokens: 100 });
      await ctx.waitFor("go");
    },
  });
  const lead = defineAgent({
    role: "lead",
    delegates: [worker],
    run: (ctx) => Promise.all(Array.from({ length: 12 }, (_, n) => ctx.delegate(worker, n + 1))),
  });
  await rig.localWorker([lead, worker]);
  const run = await rig.client.start("lead", null, { budget: { usd: 100 } });
  // The API reads the balances first, so they can be behind the ledger.
  await page.route("**/progress?*", async (route) => {
    const response = await route.fetch();
    const json = await response.json();
    json.run.budget.usd.spent = 1;
    await route.fulfill({ response, json });
  });
  await visit(`/runs/${run.id}/analysis`);
  await shows(page.locator(".stats"), "Cost $78.00 of $100.00 Tokens 1,200");
  const rows = card(page, "Where the money went").locator("tbody tr");
  await textsOf(rows.filter({ hasText: /#12|others|In all/ })).toEqual([
    "worker#12 100 $12.00 0",
    "3 others 200 $3.00 0",
    "In all 1,200 $78.00 0",
  ]);
  await link(page, "Budget").click();
  await textsOf(rowsOf(page).first()).toEqual(["lead $0.00 $78.00 $100.00 78%"]);

  await goTo(page, `/runs/${run.id}?agent=worker`);
  await link(page, "To and from it").click();
  await textsOf(rowsOf(page)).toEqual([expect.stringContaining("lead → worker 1")]);
  await expectAccessible(page);
  await link(page, "To and from worker").click();
  await shows(page.locator(".toolbar"), "13 envelopes");
  await page.unrouteAll({ behavior: "ignoreErrors" });
});

test("the board shows all that was appended, and a verdict its question and its quotes", async ({ rig, visit }) => {
  const more = gate();
  const claims = [
    {
      agent: "a",
      conclusion: "30 days",
      evidence: [{ ref: "terms", asOf: "2026-01-05", quote: `Within 30 days ${markup}` }],
    },
    { agent: "b", conclusion: "30 days" },
  ];
  const lead = defineAgent({
    role: "lead",
    async run(ctx) {
      for (const cause of ["disk", markup]) await ctx.board.append("causes/a&b", cause);
      await ctx.step("think", () => more.opened);
      for (let n = 3; n <= 22; n++) await ctx.board.append("causes/a&b", `cause ${n}`);
      await ctx.arbitrate(claims, { question: `How long for a refund? ${markup}\u202e`, askPerson: false });
      await ctx.arbitrate(claims, { askPerson: false });
    },
  });
  await rig.localWorker([lead]);
  const run = await rig.client.start("lead", "Find the refund window");
  const page = await visit(`/runs/${run.id}/board`);
  const values = card(page, "Entries").getByRole("listitem").locator(".value");
  await textsOf(values).toEqual(["disk", markup]);
  more.open();
  await page.getByRole("button", { name: "2 more" }).click();
  await textsOf(values).toEqual(["disk", markup, ...Array.from({ length: 20 }, (_, n) => `cause ${n + 3}`)]);
  await expectAccessible(page);

  await link(page, "Verdicts").click();
  const verdict = card(page, "lead weighed claims");
  await shows(verdict, `Question How long for a refund? ${markup}\\u202e`);
  await shows(verdict.getByRole("row"), `terms as of 2026-01-05 Within 30 days ${markup}`);
  await shows(card(page, "lead weighed claims (2)"), "The task of lead Find the refund window");
  await expectAccessible(page);

  const show = rig.spawn(["show", run.id, "--fleet", rig.name]);
  await show.exited;
  expect(show.lines.join("\n")).toMatch(/v1 +lead +"disk".*v22 +lead +"cause 22"/s);
});
