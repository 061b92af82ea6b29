import { defineAgent, defineTool } from "purser";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { gate, untilAborted } from "../support/gate.js";
import { card, confirm, goTo, link, shows, signIn, test, textsOf } from "./helpers.js";

function shop() {
  const refunds = [];
  const refund = defineTool({ name: "refund", approval: true, run: (args) => refunds.push(args) });
  return {
    refunds,
    clerk: defineAgent({ role: "clerk", tools: [refund], run: (ctx, usd) => ctx.call(refund, { usd }) }),
  };
}

test("a call is made once it is approved, in the name of the token, and never if it is rejected", async ({
  rig,
  visit,
}) => {
  const { clerk, refunds } = shop();
  await rig.localWorker([clerk]);
  const run = await rig.client.start("clerk", 120);
  await rig.questions(1);
  const other = await rig.client.start("clerk", 999);
  await rig.questions(2);

  const page = await visit(`/runs/${run.id}`, { as: "ann" });
  await link(page, "Review and decide").click();
  await textsOf(page.getByRole("article")).toEqual([expect.stringMatching(/clerk wants to call refund.*usd 120/)]);
  await page.getByRole("button", { name: "Approve", exact: true }).click();
  await page.getByLabel("Reason").fill("It came broken");
  expect(refunds).toEqual([]);
  await page.keyboard.press("Enter");
  expect((await run.result()).stopReason).toBe("done");

  await link(page, "Show all").click();
  await confirm(page, "Reject", "Reject");
  expect((await other.result()).stopReason).toBe("rejected");
  expect(refunds).toEqual([{ usd: 120 }]);
  await goTo(page, `/runs/${run.id}/verdicts`);
  await shows(card(page, "clerk asked a person"), "approved by Ann It came broken");
});

test("the kill switch aborts a call in flight, and the run goes on when it is resumed", async ({ rig, visit }) => {
  const [started, signals] = [gate(), []];
  const fetcher = defineTool({
    name: "fetch",
    effect: "read",
    run(_, { signal }) {
      started.open();
      return signals.push(signal) === 1 ? untilAborted(signal) : "fetched";
    },
  });
  await rig.localWorker([defineAgent({ role: "scout", tools: [fetcher], run: (ctx) => ctx.call(fetcher, {}) })]);
  const run = await rig.client.start("scout");
  await started.opened;

  const page = await visit("/");
  await shows(card(page, "Roles").getByRole("row"), /^scout 1 1 1 /);
  await confirm(page, "Pause the fleet", "Pause");
  await shows(page.getByRole("status"), "The kill switch is on for the fleet");
  await eventually(async () => (await run.status()).state).toBe("paused");
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);

  await confirm(page, "Resume the fleet", "Resume");
  expect((await run.result()).output).toBe("fetched");
  await textsOf(page.getByRole("status")).toEqual([]);
});

test("a breaker is reset, a run cancelled, and every run ended only with the fleet's name", async ({ rig, visit }) => {
  const crm = defineTool({
    name: "crm",
    effect: "read",
    breaker: { failures: 1 },
    run: () => Promise.reject(new Error("down")),
  });
  const caller = defineAgent({ role: "caller", tools: [crm], run: (ctx) => ctx.call(crm, {}) });
  await rig.localWorker([caller, defineAgent({ role: "sleeper", run: (ctx) => ctx.sleep(600_000) })]);
  await (await rig.client.start("caller")).result();
  const [one, other] = [await rig.client.start("sleeper"), await rig.client.start("sleeper")];

  const page = await visit(`/runs/${one.id}`);
  await confirm(page, "Cancel the run", "Cancel it");
  expect((await one.result()).stopReason).toBe("cancelled");

  await link(page, "Fleet").click();
  await shows(card(page, "Breakers"), "crm tool caller open 1");
  await confirm(page, "Reset the breaker of crm for caller", "Reset");
  await shows(card(page, "Breakers"), "All are closed");

  await page.getByRole("button", { name: "End every run" }).click();
  const name = page.getByRole("dialog").getByRole("textbox");
  await name.fill("another");
  await name.press("Enter");
  await shows(page.getByRole("alert"), "That is not the fleet's name");
  expect((await other.status()).stopReason).toBe(null);
  await name.fill(rig.name);
  await name.press("Enter");
  expect((await other.result()).stopReason).toBe("killed");

  await link(page, "Runs").click();
  await page.getByLabel("Ending").selectOption("cancelled");
  await textsOf(page.locator("tbody tr")).toEqual([expect.stringContaining(one.id)]);
});

test("a token's scopes and tenant decide what is shown and offered", async ({ rig, visit }) => {
  await rig.localWorker([shop().clerk]);
  const [ours, theirs] = [
    await rig.client.start("clerk", 1, { tenant: "acme" }),
    await rig.client.start("clerk", 2, { tenant: "bolt" }),
  ];
  await rig.questions(2);

  const page = await visit("/approvals", { as: "stranger" });
  await shows(page.getByRole("alert"), "does not know that token");
  await signIn(page, "no-read");
  await shows(page.getByRole("alert"), 'lacks the scope "read"');

  await signIn(page, "only-read");
  const buttons = page.getByRole("main").getByRole("button");
  await textsOf(page.getByRole("article")).toEqual(Array(2).fill(expect.stringContaining('needs the scope "approve"')));
  expect(await buttons.count()).toBe(0);
  await link(page, "Fleet").click();
  await shows(card(page, "Roles"), "clerk");
  expect(await buttons.count()).toBe(0);
  await goTo(page, `/runs/${ours.id}`);
  await link(page, "Timeline").waitFor();
  expect(await buttons.count()).toBe(0);

  await page.getByRole("button", { name: "Sign out" }).click();
  await signIn(page, "acme");
  await link(page, "Usage").click();
  await link(page, "Runs").click();
  await textsOf(page.locator("tbody tr")).toEqual([expect.stringContaining(ours.id)]);
  await goTo(page, `/runs/${theirs.id}`);
  await shows(page.getByRole("alert"), "There is no such run");
});

test("a person settles a conflict, and says what an interrupted call returned", async ({ rig, visit }) => {
  const wire = defineTool({ name: "wire", timeoutMs: 20, run: (_, { signal }) => untilAborted(signal) });
  const claims = [
    { agent: "a", conclusion: { days: 10 } },
    { agent: "b", conclusion: { days: 30 } },
  ];
  const lead = defineAgent({
    role: "lead",
    tools: [wire],
    run: (ctx) => Promise.all([ctx.arbitrate(claims), ctx.call(wire, {})]),
  });
  await rig.localWorker([lead]);
  const run = await rig.client.start("lead");
  await rig.questions(2);

  const page = await visit("/approvals");
  const dialog = page.getByRole("dialog");
  await page.getByRole("button", { name: "Settle it" }).click();
  await dialog.getByRole("combobox").selectOption('{"days":30}');
  await dialog.getByRole("button", { name: "Settle it" }).click();
  await page.getByRole("button", { name: "It happened" }).click();
  await dialog.getByLabel("What it returned").fill("sent");
  await dialog.getByRole("button", { name: "It happened" }).click();
  await shows(dialog, "This is not JSON");
  await dialog.getByLabel("What it returned").fill('{"id":1234567890123456789}');
  await dialog.getByRole("button", { name: "It happened" }).click();
  await shows(dialog.getByRole("alert"), "the number 1234567890123456789 at result.id");
  await dialog.getByLabel("Reason").fill('The bank said "sent".');
  await dialog.getByLabel("What it returned").fill('"sent"');
  await dialog.getByRole("button", { name: "It happened" }).click();
  expect((await run.result()).output).toMatchObject([{ leader: { days: 30 }, rung: "human" }, "sent"]);
});
