import { defineAgent } from "purser";
import { expect } from "vitest";
import { card, goTo, link, rowsOf, shows, test, textsOf } from "./helpers.js";

test("the keyboard's focus stays while a live run is redrawn, and follows the side panel", async ({ rig, visit }) => {
  const worker = defineAgent({
    role: "worker",
    async run(ctx) {
      await ctx.charge({ usd: 1 });
      for (const usd of [5, 20]) {
        await ctx.waitFor(`${ctx.id} ${usd}`);
        await ctx.charge({ usd });
      }
    },
  });
  const lead = defineAgent({
    role: "lead",
    delegates: [worker],
    async run(ctx) {
      for (const name of ["a", "b", "c"]) await ctx.spawn(worker, null, { name });
      await ctx.waitFor("crowd");
      for (let n = 0; n < 20; n++) await ctx.spawn(worker, null);
      await ctx.waitFor("end");
    },
  });
  await rig.localWorker([lead, worker]);
  const run = await rig.client.start("lead");
  const page = await visit(`/runs/${run.id}/analysis`);
  const money = card(page, "Where the money went");
  const focus = page.locator(":focus");
  const isFocused = (found) => found.and(focus).waitFor();

  // Its row changes rank.
  await shows(money, "In all 0 $3.00");
  await money.getByRole("link", { name: "c", exact: true }).focus();
  await run.emit("c 5");
  await textsOf(money.getByRole("link").first()).toEqual(["c"]);
  await textsOf(focus).toEqual(["c"]);

  // The panel takes it, keeps it from link to link, and gives it back.
  await page.keyboard.press("Enter");
  await isFocused(page.getByRole("complementary", { name: "c" }));
  await page.getByRole("complementary").getByRole("link", { name: "lead", exact: true }).press("Enter");
  await isFocused(page.getByRole("complementary", { name: "lead" }));
  await page.keyboard.press("Escape");
  await isFocused(money.getByRole("link", { name: "c", exact: true }));

  // A list keeps its row as that moves.
  await goTo(page, `/runs/${run.id}/budget?agent=b`);
  await page.getByRole("listbox").focus();
  await run.emit("b 5");
  await run.emit("b 20");
  await textsOf(
    rowsOf(page)
      .nth(1)
      .and(page.getByRole("option", { selected: true })),
  ).toEqual([expect.stringMatching(/^b \$26/)]);
  await isFocused(page.getByRole("listbox"));

  // Its box is merged into a group, so the next Tab goes on from the graph.
  await link(page, "Graph").press("Enter");
  await link(page, /^a: /).focus();
  await run.emit("crowd");
  await link(page, /^23 agents/).waitFor();
  await isFocused(page.locator(".graph"));
  await page.keyboard.press("Tab");
  await isFocused(link(page, /^lead: /));

  // Its button goes with the run's end.
  await page.getByRole("button", { name: "Cancel the run" }).focus();
  await run.cancel();
  await isFocused(page.locator(".run-actions"));
});
