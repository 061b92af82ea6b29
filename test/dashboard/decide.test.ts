import type { Page } from "playwright-core";
import { defineAgent, defineTool } from "purser";
import { expect } from "vitest";
import { z } from "zod";
import { eventually } from "../support/eventually.js";
import { untilAborted } from "../support/gate.js";
import { outputOf } from "../support/team.js";
import { expectAccessible } from "./accessible.js";
import { button, expectOnlyText, HOSTILE, SHOWN } from "./acting.js";
import { goTo, link, shows, signIn, test, textsOf } from "./helpers.js";

function shop() {
  const refunds = [];
  const refund = defineTool({
    name: "refund",
    input: z.object({ usd: z.number().max(500), note: z.string().optional() }),
    approval: () => ({ summary: "Refund an order" }),
    run: (args) => refunds.push(args),
  });
  const wire = defineTool({
    name: "wire",
    timeoutMs: 20,
    output: z.object({ receipt: z.string().min(3) }),
    run: (_, { signal }) => untilAborted(signal),
  });
  const agents = [
    defineAgent({ role: "clerk", tools: [refund], run: (ctx, args) => ctx.call(refund, args) }),
    defineAgent({ role: "payer", tools: [wire], run: (ctx) => ctx.call(wire, {}) }),
    defineAgent({ role: "asker", run: (ctx, summary) => ctx.approval({ summary }) }),
  ];
  return { refunds, agents };
}

const boxesOf = (page: Page) =>
  page.getByRole("article").evaluateAll((all) => all.map((one) => [one.offsetTop, one.offsetHeight]));

test("a dialog stays, and no row moves, while questions arrive and are decided elsewhere", async ({ rig, visit }) => {
  const { agents, refunds } = shop();
  await rig.localWorker(agents);
  for (const usd of [1, 2, 3]) {
    await rig.client.start("clerk", { usd, note: HOSTILE }, { tenant: "acme" });
    await rig.questions(usd);
  }
  const [first, second] = await rig.questions(3);
  const page = await visit("/approvals");
  const [rows, dialog] = [page.getByRole("article"), page.getByRole("dialog")];
  await rows.nth(2).waitFor();
  const before = await boxesOf(page);

  await button(rows.nth(1), "Approve").press("Enter");
  await shows(dialog, `Tenant acme Summary Refund an order Arguments usd 2 note ${SHOWN}`);
  await dialog.getByLabel("Reason").fill("Half typed");
  await rig.client.approvals.decide(first.id, { approved: false, by: HOSTILE.slice(0, 30).repeat(8) });
  await rig.client.start("asker", "A late one?");
  await shows(rows.first(), "rejected by <img");
  await shows(rows.nth(3), "A late one?");
  await rig.client.approvals.decide(second.id, { approved: false, by: "Bo", reason: HOSTILE });
  await shows(dialog, "This was already rejected by Bo.");
  expect(await dialog.getByLabel("Reason").inputValue()).toBe("Half typed");
  expect((await boxesOf(page)).slice(0, 3)).toEqual(before);
  await expectOnlyText(page);
  await expectAccessible(page);

  await page.keyboard.press("Escape");
  await eventually(() => rows.nth(1).evaluate((row) => row === document.activeElement)).toBe(true);
  await expectAccessible(page);
  await link(page, "rejected by Bo").click();
  await shows(rows, /Decision rejected By Bo When .+ Reason <img/);
  expect([await rows.getByRole("button").count(), refunds]).toEqual([0, []]);
});

test("a person edits a call, answers in words, and sees the schema of an interrupted call's result", async ({
  rig,
  visit,
}) => {
  const { agents, refunds } = shop();
  await rig.localWorker(agents);
  const [refunding, asking, paying] = [
    await rig.client.start("clerk", { usd: 120, note: "two\nlines" }),
    await rig.client.start("asker", "Which office?"),
    await rig.client.start("payer"),
  ];
  await rig.questions(3);
  const page = await visit("/approvals", { as: "ann" });
  const dialog = page.getByRole("dialog");

  await button(page, "Edit and approve").click();
  await dialog.getByLabel("usd").fill("900");
  await page.keyboard.press("Enter");
  await shows(dialog.locator(".field:has(:focus)"), /^usd Too big/);
  await expectAccessible(page);
  await dialog.getByLabel("usd").fill("50");
  await page.keyboard.press("Enter");
  await refunding.result();
  expect(refunds).toEqual([{ usd: 50, note: "two\nlines" }]);

  await button(page, "Answer in words").click();
  await dialog.getByLabel("Your answer").fill("Lisbon,\nplease");
  await dialog.getByLabel("a yes").check();
  await expectAccessible(page);
  await button(dialog, "Answer in words").click();
  expect(await outputOf(asking)).toEqual({ approved: true, answer: "Lisbon,\nplease", by: "Ann" });

  await button(page, "It happened").click();
  await shows(
    dialog.getByRole("region", { name: "The result's schema" }),
    '"receipt": { "type": "string", "minLength": 3 }',
  );
  await dialog.getByLabel("receipt").fill("r-17");
  await expectAccessible(page);
  await button(dialog, "It happened").click();
  expect(await outputOf(paying)).toEqual({ receipt: "r-17" });

  await link(page, "approved with edits by Ann").click();
  await shows(page.getByRole("article"), /Arguments usd 120 .* Edited arguments usd 50/);
  await expectAccessible(page);
});

test("many are decided at once, and past decisions are paged and kept to their tenant", async ({ rig, visit }) => {
  const { agents, refunds } = shop();
  await rig.localWorker(agents);
  const page = await visit("/decisions", { as: "ann" });
  await shows(page.getByRole("main"), "Nothing has been decided yet");
  await expectAccessible(page);
  for (let n = 0; n < 25; n++) await rig.client.start("asker", `${HOSTILE} ${n}`, { tenant: "bolt" });
  for (const { id } of await rig.questions(25))
    await rig.client.approvals.decide(id, { approved: false, by: HOSTILE, reason: HOSTILE });
  const runs = await Promise.all([1, 2, 3].map((usd) => rig.client.start("clerk", { usd }, { tenant: "acme" })));
  await rig.client.start("payer");
  const taken = (await rig.questions(4)).find(({ runId }) => runId === runs[2].id);

  await goTo(page, "/approvals");
  const dialog = page.getByRole("dialog");
  await page.getByLabel("Select all").check();
  await button(page, "Approve selected").click();
  await shows(dialog, /^Approve 3 questions\?.*This leaves out 1 question/);
  await rig.client.start("clerk", { usd: 4 });
  await rig.client.approvals.decide(taken.id, { approved: false, by: "Bo" });
  await shows(page.getByRole("article"), "usd 4");
  await dialog.getByLabel("Reason").fill("All broken");
  await button(dialog, "Approve 3").click();
  await shows(dialog.getByRole("alert"), /did not count for 1.*already rejected by Bo/);
  await expectAccessible(page);
  await Promise.all(runs.map((run) => run.result()));
  expect(refunds.map(({ usd }) => usd).sort()).toEqual([1, 2]);
  await rig.questions(2);
  await page.keyboard.press("Escape");
  await button(page, "Clear the decided").click();
  await textsOf(page.getByRole("article")).toHaveLength(2);

  const rows = page.locator("tbody tr");
  await link(page, "Decisions").click();
  await textsOf(rows).toHaveLength(25);
  await shows(rows.first(), /Refund an order acme approved Ann .*\d:\d\d.* All broken/);
  await shows(rows.last(), SHOWN);
  await expectOnlyText(page);
  await expectAccessible(page);
  await link(page, "Next page").click();
  await textsOf(rows).toEqual(Array(3).fill(expect.stringContaining("bolt rejected")));

  await link(page, "First page").click();
  await button(page, "Sign out").click();
  await signIn(page, "acme");
  await textsOf(rows).toEqual(Array(3).fill(expect.stringContaining("clerk wants")));
});
