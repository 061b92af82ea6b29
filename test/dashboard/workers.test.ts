import { hostname } from "node:os";
import { listProcesses } from "@purser/store/fleet/processes";
import { expect } from "vitest";
import { shell } from "../cli/helpers.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { expectAccessible } from "./accessible.js";
import { goTo, link, shows, test, textsOf } from "./helpers.js";
import { bodyRows, button, expectNoMarkup, HOSTILE, HOSTILE_SHOWN, switchTo } from "./lists.js";

const FLEET = new URL("./workers-fleet.ts", import.meta.url);

test("each process is listed with its load until it stops, and work with no worker is named", async ({
  rig,
  visit,
}) => {
  const held = gate();
  rig.service.respond = () => held.opened;
  await rig.client.start("packer", null);
  const page = await visit("/workers", { as: "root" });
  await shows(page.getByRole("alert"), "No worker has registered the fleet, which has 1 run queued.");
  await shows(page.getByRole("status"), "No supervisor is running.");
  await expectAccessible(page);

  const [worker, watchdog] = await Promise.all([
    rig.worker(FLEET, { roles: ["packer"], env: { VERSION: HOSTILE } }),
    rig.watchdog(),
  ]);
  await rig.client.start("driver", null);
  const rows = bodyRows(page);
  await shows(rows.first(), `Worker ${hostname()} · ${worker.pid} ready packer 1 of 4 ${HOSTILE_SHOWN} Purser 0.`);
  await textsOf(rows.locator("strong")).toEqual(["Worker", "Watchdog", "API"]);
  await textsOf(page.getByRole("alert")).toEqual([
    expect.stringContaining("No worker serves driver, which has 1 turn due."),
  ]);
  expect(await page.getByText("No watchdog is running.").count()).toBe(0);
  expect(await page.title()).toBe("Workers · Purser");
  await expectNoMarkup(page);
  await expectAccessible(page);
  const { stdout } = await shell({ PURSER_FLEET: rig.name }).purser(["processes"]);
  expect(stdout.split("\n")[1]).toMatch(new RegExp(`^worker +ready .* ${worker.pid} .* MB +packer 1/4$`));

  const stopped = worker.kill("SIGTERM");
  await watchdog.kill();
  const { redis, prefix } = rig.store.home;
  const { id } = (await listProcesses(rig.store)).find(({ kind }) => kind === "watchdog");
  await redis.zincrby(`${prefix}processes`, -60_000, id);
  await textsOf(rows.locator(".badge")).toEqual(["draining", "silent", "ready"]);
  await shows(page.getByRole("status"), "No watchdog is running.");
  held.open();
  await stopped;
  expect((await listProcesses(rig.store)).map(({ kind }) => kind)).toEqual(["watchdog", "api"]);
  await redis.zincrby(`${prefix}processes`, -300_000, id);
  await eventually(() => redis.hlen(`${prefix}processReports`)).toBe(1);

  await switchTo(page, "acme");
  await shows(page.getByRole("main"), "Your token does not open this page");
  expect(await page.getByRole("link", { name: /Workers|Webhooks/ }).count()).toBe(0);
});

test("on a phone the links are behind a button, which the keyboard works", async ({ visit }) => {
  const page = await visit("/runs");
  await page.setViewportSize({ width: 390, height: 800 });
  const menu = button(page, "Menu");
  await menu.waitFor();
  expect(await link(page, "Threads").count()).toBe(0);
  await menu.press("Enter");
  await link(page, "Threads").waitFor();
  await expectAccessible(page);
  await link(page, "Threads").press("Enter");
  await eventually(() => page.title()).toBe("Threads · Purser");
  expect([await link(page, "Threads").count(), await menu.getAttribute("aria-expanded")]).toEqual([0, "false"]);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(390);
  await goTo(page, "/nowhere");
  await eventually(() => page.title()).toBe("No such page · Purser");
});
