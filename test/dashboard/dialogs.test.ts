import { defineAgent } from "purser";
import { expect } from "vitest";
import { button } from "./acting.js";
import { test } from "./helpers.js";

test("a dialog that is opened before the last one's close event stays open", async ({ rig, visit }) => {
  await rig.localWorker([defineAgent({ role: "echo", run: (_ctx, input) => input })]);
  const run = await rig.client.start("echo", "hello", { budget: { usd: 1 } });
  await run.result();
  const page = await visit(`/runs/${run.id}`);

  for (const [first, next, title] of [
    ["Replay", "Save as a case", "Save as a case"],
    ["Save as a case", "Replay", "Replay this run?"],
    ["Replay", "Replay", "Replay this run?"],
  ]) {
    const opener = await button(page, next).elementHandle();
    await button(page, first).click();
    // A browser sends the event in a later task, so both clicks come before it.
    const shown = await page.getByRole("dialog").evaluate(async (dialog, opener) => {
      const closed = new Promise((resolve) =>
        dialog.addEventListener("close", (event) => event.isTrusted && resolve()),
      );
      dialog.querySelector("footer button").click();
      await Promise.resolve();
      opener.click();
      await closed;
      await new Promise(requestAnimationFrame);
      return document.querySelector("dialog[open] h2")?.textContent;
    }, opener);
    expect(shown, `${first}, then ${next}`).toBe(title);
    await page.keyboard.press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
  }
});
