import { defineAgent, defineTool } from "purser";
import { expect } from "vitest";
import timeout from "../../examples/api-timeout/fleet.js";
import { expectAccessible } from "./accessible.js";
import { goTo, signIn, test, textsOf } from "./helpers.js";

const refund = defineTool({ name: "refund", approval: true, run: () => "sent" });
const crm = defineTool({
  name: "crm",
  effect: "read",
  breaker: { failures: 1 },
  run: () => Promise.reject(new Error("down")),
});
const clerk = defineAgent({
  role: "clerk",
  tools: [refund, crm],
  async run(ctx) {
    for (const _ of [1, 2]) await ctx.board.set("order", { id: 7, lines: ["tea"] }, { expectedVersion: 0 });
    await ctx.charge({ usd: 0.9 });
    await ctx.call(crm, {}).catch(() => {});
    return ctx.call(refund, { usd: 120 });
  },
});

test("the fleet, the lists and each view of a run are accessible, and fit a phone", { timeout: 180_000 }, async ({
  rig,
  visit,
}) => {
  await rig.localWorker([...timeout.agents, clerk]);
  const ended = await rig.client.start("lead", { question: "timeout?", hint: "30s" });
  const live = await rig.client.start("clerk", null, { tenant: "acme", budget: { usd: 1 } });
  await Promise.all([ended.result(), rig.questions(1)]);

  const page = await visit("/", { as: "stranger" });
  await page.getByRole("alert").waitFor();
  await expectAccessible(page);
  await signIn(page, "root");
  await page.getByRole("navigation", { name: "Main" }).waitFor();
  const views = [
    ...["/", "/runs", "/approvals", "/nowhere", "/runs/unknown"],
    ...["?agent=lead", "/envelopes?seq=2", "/envelopes?search=nothing", "/verdicts", "/analysis"].map(
      (view) => `/runs/${ended.id}${view}`,
    ),
    ...["/timeline", "/budget", "/board"].map((view) => `/runs/${live.id}${view}`),
  ];
  for (const view of views) {
    await page.setViewportSize({ width: 1360, height: 860 });
    await goTo(page, view);
    await page.evaluate("new Promise(requestAnimationFrame)");
    await textsOf(page.getByRole("status", { name: "Loading" })).toEqual([]);
    await expectAccessible(page);
    await page.setViewportSize({ width: 390, height: 800 });
    expect(await page.evaluate("document.documentElement.scrollWidth"), view).toBe(390);
  }
  await expectAccessible(page);
});
