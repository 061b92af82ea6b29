import { userInfo } from "node:os";
import { defineAgent, defineTool } from "purser";
import { expect } from "vitest";
import { z } from "zod";
import { tokenOf } from "../api/helpers.js";
import { gate, untilAborted } from "../support/gate.js";
import { card, confirm, goTo, link, shows, test, textsOf } from "./helpers.js";

test("a pause says who made it, and the unsafe call that it cut off is put to a person at once", async ({
  rig,
  visit,
}) => {
  const [started, made] = [gate(), []];
  const wire = defineTool({
    name: "wire",
    output: z.string(),
    run(args, { signal }) {
      made.push(args);
      started.open();
      return untilAborted(signal);
    },
  });
  await rig.localWorker([defineAgent({ role: "clerk", tools: [wire], run: (ctx) => ctx.call(wire, { usd: 120 }) })]);
  const run = await rig.client.start("clerk");
  await started.opened;
  const page = await visit("/", { as: "ann" });
  const notices = page.getByRole("status");
  await confirm(page, "Pause the fleet", "Pause");
  await shows(notices, /The kill switch is on for the fleet \(set by Ann on .+\)/);

  await goTo(page, `/runs/${run.id}`);
  await shows(notices, "clerk was interrupted while calling wire");
  await textsOf(card(page, "Running tools")).toEqual([]);
  await link(page, "Review and decide").click();
  await shows(page.getByRole("article"), /interrupted while calling wire.*usd 120/);

  // The first to turn a switch on is the one that it names. A key that is set by hand names nobody.
  for (const part of [[], ["--tool", "wire"]]) await rig.spawn(["kill", "--fleet", rig.name, ...part]).exited;
  await rig.store.home.redis.rpush(`${rig.store.home.prefix}kill:role:clerk`, "1");
  const headers = { authorization: `Bearer ${tokenOf("root")}` };
  const at = expect.any(Number);
  expect(await (await fetch(new URL("/v1/switches", page.url()), { headers })).json()).toEqual({
    items: [{}, { role: "clerk" }, { tool: "wire" }],
    origins: [{ by: "Ann", at }, {}, { by: userInfo().username, at }],
  });
  const show = rig.spawn(["show", run.id, "--fleet", rig.name]);
  await show.exited;
  expect(show.lines.join("\n")).toContain('It was turned on by "Ann" at 20');

  const [{ id }] = await rig.questions(1);
  await expect(rig.client.approvals.decide(id, { result: 7 })).rejects.toMatchObject({ code: "invalid_decision" });
  await rig.client.approvals.decide(id, { result: "sent" });
  expect((await run.status()).state).toBe("paused");
  await rig.store.home.redis.del(["kill", "kill:role:clerk"].map((key) => rig.store.home.prefix + key));
  expect([(await run.result()).output, made]).toEqual(["sent", [{ usd: 120 }]]);
});
