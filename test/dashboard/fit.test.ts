import { defineAgent, defineMemory } from "purser";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { expectAccessible } from "./accessible.js";
import { button } from "./acting.js";
import { goTo, link, shows, test } from "./helpers.js";

const [role, tenant, thread] = ["customer-escalation-coordinator", "t".repeat(80), "x".repeat(120)];
const notes = defineMemory({
  name: "notes",
  scope: "tenant",
  description: "What each customer has said that they prefer.",
});
const agent = defineAgent({
  role,
  memory: [notes],
  async run(ctx) {
    await ctx.memory(notes).set("prefers", { drink: "tea" });
    await ctx.approval({ summary: "Close the ticket?" });
    return ctx.approval({ summary: "Really?" });
  },
});

test("with long names, no page or table scrolls sideways on a phone or a laptop", { timeout: 120_000 }, async ({
  rig,
  visit,
}) => {
  await rig.localWorker([agent]);
  const run = await rig.client.start(role, "Hi", { tenant, thread });
  await rig.client.approvals.decide((await rig.questions(1))[0].id, { approved: true, by: "Ann", reason: "Yes" });
  await rig.questions(1);
  const page = await visit("/runs");
  const tooWide = () =>
    page
      .locator("html, .scroll-x")
      .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.tagName));

  const views = {
    "/": "Agents ended",
    "/runs": "awaits approval",
    "/decisions": "Close the ticket?",
    "/threads": thread,
    "/memory": "Each tenant",
    [`/memory/notes?tenant=${tenant}`]: "prefers",
    "/workers": "Last heard",
    [`/runs/${run.id}`]: "Cancel the run",
  };
  for (const [view, sign] of Object.entries(views)) {
    await page.setViewportSize({ width: 1280, height: 800 });
    await goTo(page, view);
    await shows(page.getByRole("main"), sign);
    expect(await tooWide(), view).toEqual([]);
    await page.setViewportSize({ width: 390, height: 800 });
    await eventually(async () => [view, await tooWide()]).toEqual([view, []]);
  }

  await link(page, `thread ${thread}`).click();
  await link(page, "Continue in chat").click();
  const { y, height } = await button(page, "Send").boundingBox();
  expect(y + height).toBeLessThan(800);

  // The run that a page starts after may have been deleted since.
  await goTo(page, `/runs?after=${"0".repeat(20)}`);
  await link(page, "Go to the first page").click();
  await page.getByLabel(`Select ${role}`).check();
  await expectAccessible(page);
});
