import { newRunId } from "@purser/store/shards/layout";
import type { Page } from "playwright-core";
import { defineAgent } from "purser";
import { expect } from "vitest";
import { backfill, seedRuns } from "../find/seed.js";
import { eventually } from "../support/eventually.js";
import { expectAccessible } from "./accessible.js";
import { card, confirm, goTo, link, shows, signIn, test, textsOf } from "./helpers.js";

const HOSTILE = "<img src=x onerror=alert(1)>\u202e";
const rows = (page: Page) => page.locator("tbody tr");
const queryOf = (page: Page) => Object.fromEntries(new URLSearchParams(page.url().split("?")[1]));

const helper = defineAgent({ role: "helper", run: () => Promise.reject(new Error("No.")) });
const desk = defineAgent({
  role: "desk",
  delegates: [helper],
  async run(ctx, act: string) {
    await ctx.charge({ usd: 0.25 });
    if (act === "wait") await ctx.sleep(600_000);
    if (act === "nap") await ctx.sleep(60_000);
    if (act === "overspend") await ctx.charge({ usd: 5 });
    if (act === "fail") await ctx.delegate(helper, null);
    if (act === "recover") await ctx.delegate(helper, null).catch(() => {});
  },
});

test("rare runs far back come in full pages, by filters that are kept in the URL", async ({ rig, visit }) => {
  const now = Date.now();
  const seeds = Array.from({ length: 4_500 }, (_, at) => ({
    id: newRunId(0),
    role: "desk",
    tenant: at < 60 ? HOSTILE : "acme",
    thread: at === 7 ? HOSTILE : undefined,
    stopReason: at < 60 ? "failed" : "done",
    startedAt: now - (4_500 - at) * 60_000,
    tookMs: 1_000,
    nanoUsd: at * 1e7,
  }));
  await seedRuns(rig.store.home, seeds);
  await backfill(rig.store.home);
  const page = await visit("/runs");
  const set = async (label: string, text: string) => {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  };
  await page.getByLabel("Ending").selectOption("failed");
  await shows(rows(page), seeds[59].id);
  expect(await rows(page).count()).toBe(50);
  await link(page, "Next page").click();
  await textsOf(rows(page)).toHaveLength(10);

  await set("Cost at least", "0.05");
  await set("Cost at most", "0.2");
  await textsOf(rows(page)).toHaveLength(16);
  const local = (at: number) => new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  await set("Started before", local(seeds[10].startedAt));
  await textsOf(rows(page)).toHaveLength(5);
  await set("Thread", HOSTILE);
  await set("Id, or its start", seeds[7].id.slice(0, 6));
  await page.reload();
  await textsOf(rows(page)).toEqual([expect.stringContaining(`${seeds[7].id} <img src=x onerror=alert(1)…`)]);
  expect(queryOf(page)).toMatchObject({ stopReason: "failed", minUsd: "0.05", maxUsd: "0.2", thread: HOSTILE });
  expect(await page.getByLabel("Started before").inputValue()).toBe(local(seeds[10].startedAt));
  expect(await page.locator("main img").count()).toBe(0);
  await expectAccessible(page);

  await set("Cost at least", "3");
  await shows(page.getByRole("alert"), "the least cost is more than the most");
  await link(page, "Clear").click();
  await shows(rows(page), seeds[4_499].id);
  expect(await page.getByLabel("Cost at least").inputValue()).toBe("");
  // These runs have no copy in storage, so they would not pass the audit.
  await rig.store.home.redis.del(`${rig.store.home.prefix}runs`);
});

test("selected runs are cancelled together while the list holds still, and each failure is named", async ({
  rig,
  visit,
}) => {
  await rig.localWorker([desk, helper]);
  const start = (act = "wait") => rig.client.start("desk", act, { tenant: HOSTILE });
  const [spared, one, ends, unreachable] = [await start(), await start(), await start("nap"), await start()];
  const page = await visit("/runs?state=live");
  const box = ({ id }: { id: string }) => page.getByLabel(`Select desk ${id}`);
  await page.getByLabel("Select all live").focus();
  await page.keyboard.press("Space");
  await box(spared).uncheck();

  const late = await start();
  await rig.waiting(ends, "desk");
  await rig.advanceClock(60_000);
  await ends.result();
  await page.waitForResponse(
    async (response) => /v1\/runs\?/.test(response.url()) && (await response.text()).includes(late.id),
  );
  await page.waitForResponse(/v1\/runs\?/);
  const listed = async () => (await rows(page).locator("code").allInnerTexts()).sort();
  expect(await listed()).toEqual([spared, one, ends, unreachable].map(({ id }) => id).sort());

  await page.route(`**/${unreachable.id}/cancel`, (route) => route.abort());
  await confirm(page, "Cancel 3 runs", "Cancel 3 runs");
  const report = page.getByRole("status").filter({ hasText: "Cancelled" });
  await shows(report, "Cancelled 1 of 3 runs.");
  await shows(report, `${ends.id} of <img src=x onerror=alert(1)>\\u202e It had already ended.`);
  await shows(report, new RegExp(`${unreachable.id} .* The API is not answering`));
  await expectAccessible(page);

  await page.unrouteAll();
  await confirm(page, "Cancel 1 run", "Cancel 1 run");
  await shows(report, "Cancelled 1 run.");
  await eventually(listed).toEqual([spared.id, late.id].sort());
  for (const run of [one, unreachable]) expect((await run.status()).stopReason).toBe("cancelled");
});

test('"Failed" is one figure on the fleet\'s page, in the list and in the charts, and a tenant sees its own', async ({
  rig,
  visit,
}) => {
  const page = await visit("/trends", { as: "root" });
  await shows(page.getByRole("main"), "Nothing to chart");
  await expectAccessible(page);
  await rig.localWorker([desk, helper]);
  async function finish(act: string, tenant: string) {
    const run = await rig.client.start("desk", act, { tenant, budget: { usd: 1 } });
    await (act === "wait"
      ? eventually(async () => (await run.status()).budget.usd.spent)
          .toBe(0.25)
          .then(() => run.cancel())
      : run.result());
    return run;
  }
  // Neither an agent that fails in a run that recovers, nor a run that meets its budget, nor a deleted run counts.
  for (const act of ["fail", "recover", "overspend", "wait"]) await finish(act, "acme");
  await finish("fail", "bolt");
  await (await finish("fail", "bolt")).delete();

  await goTo(page, "/");
  await shows(card(page, "How runs ended").getByRole("link"), "failed 2");
  await link(page, "2 failed runs of desk").click();
  await textsOf(rows(page)).toEqual([expect.stringMatching(/^failed/), expect.stringMatching(/^failed/)]);

  await link(page, "Trends").click();
  const stat = (label: string) => page.locator(".stat", { hasText: label });
  await shows(stat("Failed"), "Failed 2");
  await shows(card(page, "By role").getByRole("row"), /^desk 5 1 2 1 1 \$1\.25 /);
  await page.getByRole("img", { name: "Bar chart of 5 runs: 1 done, 2 failed, 1 stopped, 1 cancelled." }).waitFor();
  await link(page, "7 days").click();
  await page.getByText("The charts as a table").press("Enter");
  await textsOf(page.locator("details tbody tr")).toHaveLength(28);
  await expectAccessible(page);
  await card(page, "Outcomes").locator(".of-failed rect").last().click({ force: true });
  await shows(rows(page), /^failed/);
  expect(queryOf(page).until - queryOf(page).since).toBe(6 * 3_600_000);

  await goTo(page, "/trends");
  await page.getByRole("button", { name: "Sign out" }).click();
  await signIn(page, "bolt");
  await shows(card(page, "By role").getByRole("row"), /^desk 1 0 1 0 0 \$0\.25 /);
  await stat("Failed").getByRole("link", { name: "1" }).click();
  await textsOf(rows(page)).toHaveLength(1);
});
