import { flipSwitch } from "@purser/store/fleet/controls";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { expectAccessible } from "./accessible.js";
import { goTo, shows, test, textsOf } from "./helpers.js";

test("by the page's clock, a kill switch is seen within 2 s, or else the page says that it is stale", async ({
  rig,
  page,
  visit,
}) => {
  const held: (() => Promise<void>)[] = [];
  await page.clock.install();
  await page.route("**/internal/overview", (route) => void held.push(() => route.continue()));
  await visit("/nowhere");
  const [notices, stale] = [page.getByRole("status"), page.locator(".floating")];
  await shows(stale, "This page is stale.");
  await expectAccessible(page);
  await page.clock.pauseAt(await page.evaluate<number>("Date.now() + 2_000"));

  /** Turns the switch over, and lets the read that is waiting find that, after `ms`. */
  async function answerAfter(ms: number, on: boolean): Promise<void> {
    await eventually(() => held.length).toBe(1);
    await page.clock.runFor(ms);
    await flipSwitch(rig.store, {}, { on });
    await held.pop()?.();
    await textsOf(notices.filter({ hasText: "The kill switch is on" })).toHaveLength(Number(on));
  }

  // A reply that took 9 s is old as it comes, and the next is asked for within 5 s.
  await answerAfter(9_000, true);
  expect(await stale.count()).toBe(1);
  await page.clock.runFor(5_000);
  await answerAfter(0, false);
  await textsOf(stale).toEqual([]);

  await page.clock.runFor(1_000);
  await answerAfter(400, true);
  expect(await stale.count()).toBe(0);

  // This read hangs. The last began 2 s ago.
  await page.clock.runFor(1_600);
  await shows(stale, "This page is stale.");
  await page.clock.resume();
  await goTo(page, "/runs/unknown");
  await shows(page.getByRole("alert"), "There is no such run");
  expect(await stale.count()).toBe(1);
});
