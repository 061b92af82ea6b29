import { defineAgent, defineTool } from "purser";
import { expect } from "vitest";
import { z } from "zod";
import { stepper } from "../simulators/index.js";
import { modelAt, TARGETS } from "../simulators/models.js";
import { expectAccessible } from "./accessible.js";
import { button, expectOnlyText, HOSTILE, loseNextReply, openRun, SHOWN } from "./acting.js";
import { confirm, link, shows, test, textsOf } from "./helpers.js";

test("a chat streams, is stopped, asks for approval, and is all there after a reload", async ({ rig, visit }) => {
  const refund = defineTool({
    name: "refund",
    input: z.object({ usd: z.number() }),
    approval: true,
    run: () => "paid",
  });
  const support = defineAgent({ role: "support", model: "m", instructions: "Help.", tools: [refund] });
  await rig.localWorker([support], { models: { m: { model: modelAt(rig.provider.url, TARGETS[0]) } } });
  const [paced, stalled] = [stepper(), stepper()];
  const replies = [
    { text: ["Hello, ", HOSTILE], pace: paced.pace },
    { text: ["Once upon", " a time"], pace: stalled.pace },
    { toolCalls: [{ name: "refund", args: { usd: 5 } }] },
    { text: "Refunded." },
  ];
  rig.provider.respond = () => replies.shift();

  const page = await visit("/chat?tenant=acme");
  const [said, box] = [page.locator(".said"), page.getByLabel("Message", { exact: true })];
  await shows(page.getByRole("log"), "Say something to support");
  await expectAccessible(page);
  await loseNextReply(page, /\/v1\/runs$/);
  await box.fill("Hi");
  await box.press("Enter");
  await shows(page.getByRole("alert"), "not answering");
  const thread = new URLSearchParams(page.url().split("?")[1]).get("thread");
  await paced.send();
  await textsOf(said).toEqual(["User: Hi", "Agent: Hello,"]);
  paced.finish();
  await button(page, "Stop the reply").waitFor({ state: "detached" });
  // The retry finds the turn that the lost reply was about.
  await button(page, "Send").click();
  await textsOf(page.getByRole("alert")).toEqual([]);
  await button(page, "Stop the reply").waitFor({ state: "detached" });

  await box.fill("A story");
  await button(page, "Send").click();
  await stalled.send();
  await shows(said, "Once upon");
  await button(page, "Stop the reply").click();
  await shows(page.getByRole("log"), "The reply was stopped.");
  stalled.finish();

  await box.fill("Refund me");
  await button(page, "Send").click();
  await shows(page.getByRole("article"), /support wants to call refund.*usd 5/);
  await expectAccessible(page);
  await confirm(page, "Approve", "Approve");
  const all = [
    "User: Hi",
    `Agent: Hello, ${SHOWN}`,
    "User: A story",
    "Agent: Once upon",
    "User: Refund me",
    "refund",
    "Agent: Refunded.",
  ];
  await textsOf(said).toEqual(all);
  await page.reload();
  await textsOf(said).toEqual(all);
  await expectOnlyText(page);
  await expectAccessible(page);

  const messages = await rig.client.thread(thread, { tenant: "acme" }).messages();
  expect(rig.provider.calls).toHaveLength(4);
  await link(page, "Run of turn 2").click();
  expect(await openRun(page)).toBe(messages[2].runId);
});
