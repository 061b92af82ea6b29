import { defineAgent, defineTool } from "purser";
import { expect } from "vitest";
import { z } from "zod";
import { outputOf } from "../support/team.js";
import { expectAccessible } from "./accessible.js";
import { button, expectOnlyText, HOSTILE, loseNextReply, openRun, SHOWN } from "./acting.js";
import { card, confirm, goTo, shows, test } from "./helpers.js";

test("a live run is sent a message, extended once despite a retry, and given its event", async ({ rig, visit }) => {
  const order = defineAgent({
    role: "order",
    async run(ctx) {
      const { payload } = await ctx.receive();
      return [payload, await ctx.waitFor("paid", { schema: z.object({ id: z.number() }) })];
    },
  });
  await rig.localWorker([order]);
  const run = await rig.client.start("order", null, { budget: { usd: 1 }, timeoutMs: 600_000 });
  const { deadline } = await run.status();
  const page = await visit(`/runs/${run.id}`);
  const dialog = page.getByRole("dialog");

  await button(page, "Send a message").press("Enter");
  await page.keyboard.type("Hurry");
  await expectAccessible(page);
  await button(dialog, "Send").click();

  await button(page, "Extend").click();
  await dialog.getByLabel("Dollars").fill("2");
  await dialog.getByLabel("Minutes").fill("5");
  await loseNextReply(page, /\/extend$/);
  await page.keyboard.press("Enter");
  await shows(dialog.getByRole("alert"), "not answering");
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await dialog.waitFor({ state: "detached" });
  expect(await run.status()).toMatchObject({ deadline: deadline + 300_000, budget: { usd: { limit: 3 } } });

  await shows(page.getByRole("main"), "It is waiting for an event");
  await button(page, "Emit an event").click();
  await dialog.getByLabel("Payload").fill('{"id": "7"}');
  await button(dialog, "Emit").click();
  await shows(dialog.locator(".field:has(:focus)"), /^Payload .*id: /);
  await expectAccessible(page);
  await dialog.getByLabel("Payload").fill('{"id": 7}');
  await button(dialog, "Emit").click();
  expect(await outputOf(run)).toEqual(["Hurry", { id: 7 }]);
});

test("continuing and replaying repeat no effect, and running again does", async ({ rig, visit }) => {
  const paid = [];
  let ending: string | undefined;
  const pay = defineTool({ name: "pay", cost: { usd: 0.1 }, run: (args) => paid.push(args) });
  const payer = defineAgent({
    role: "payer",
    tools: [pay],
    async run(ctx, input) {
      await ctx.call(pay, { input, context: ctx.context, files: ctx.files.length });
      if (!ending) throw new Error("A bug");
      return ending;
    },
  });
  await rig.localWorker([payer]);
  const files = [{ data: Buffer.from("bill"), mediaType: "text/plain" }];
  const failed = await rig.client.start("payer", "rent", {
    tenant: "acme",
    context: { user: 7 },
    files,
    budget: { usd: 1 },
  });
  await failed.result();

  ending = "Paid";
  const page = await visit(`/runs/${failed.id}`, { as: "acme" });
  await confirm(page, "Continue", "Continue");
  const successor = await openRun(page, failed.id);
  expect(await outputOf(rig.client.run(successor))).toBe("Paid");

  await shows(page.getByRole("main"), `continues ${failed.id}`);
  await confirm(page, "Replay", "Replay");
  await shows(page.getByRole("status"), "No difference from the original.");
  expect((await rig.client.run(await openRun(page, successor)).status()).budget.usd.spent).toBe(0);

  ending = HOSTILE;
  await goTo(page, `/runs/${successor}`);
  await shows(page.getByRole("main"), `continues ${failed.id}`);
  await confirm(page, "Replay", "Replay");
  await shows(card(page, "The first difference from the original"), "result to @client Paid Replay");
  await shows(card(page, "The first difference from the original"), SHOWN);
  await expectOnlyText(page);
  await expectAccessible(page);
  expect(paid).toHaveLength(1);

  await goTo(page, `/runs/${failed.id}`);
  await shows(page.getByRole("main"), `continued by ${successor}`);
  await loseNextReply(page, /\/again$/);
  await confirm(page, "Run again", "Run it again");
  await shows(page.getByRole("dialog"), /may spend up to \$1.00.*not answering/);
  await expectAccessible(page);
  await button(page.getByRole("dialog"), "Run it again").click();
  await rig.client.run(await openRun(page, failed.id)).result();
  expect(paid).toEqual(Array(2).fill({ input: "rent", context: { user: 7 }, files: 1 }));
});
