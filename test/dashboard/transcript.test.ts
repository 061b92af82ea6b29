import { defineAgent, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { z } from "zod";
import { stepper } from "../simulators/index.js";
import { modelAt, TARGETS } from "../simulators/models.js";
import { expectAccessible } from "./accessible.js";
import { goTo, link, rowsOf, shows, test, textsOf } from "./helpers.js";

const HOSTILE = '<img src=x onerror="alert(1)">\u202e';
const AS_TEXT = '<img src=x onerror="alert(1)">\\u202e';
const price = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const lookup = defineTool({
  name: "lookup",
  description: HOSTILE,
  input: z.object({ word: z.string() }),
  cost: { usd: 0.5 },
  run: ({ word }) => ({ meaning: word }),
});

test("a transcript has each round as it was sent, and streams the call in flight", async ({ rig, visit }) => {
  const steps = stepper();
  const replies = [
    { reasoning: { text: `Think ${HOSTILE}` }, toolCalls: [{ name: "lookup", args: { word: HOSTILE } }] },
    { status: 500, text: `Down ${HOSTILE}` },
    { text: [`It is ${HOSTILE}`, " a boat."], pace: steps.pace },
  ];
  rig.provider.respond = () => replies.shift();
  const model = modelAt(
    rig.provider.url,
    TARGETS.find(({ format }) => format === "compatible"),
  );
  const agent = defineAgent({
    role: "a",
    model: "m",
    instructions: `Be ${HOSTILE}`,
    tools: [lookup],
    temperature: 0.5,
  });
  await rig.localWorker([agent], { models: { m: { model, price } } });
  const run = await rig.client.start("a", `What is ${HOSTILE}?`, { tenant: "acme" });
  const page = await visit(`/runs/${run.id}/transcript`, { as: "acme" });
  const rounds = page.getByRole("article");

  await shows(rounds.nth(3), /running attempt 2.*Waiting for the model/);
  await steps.send();
  await shows(rounds.nth(3), `Reply It is ${AS_TEXT} Held`);
  await rounds.nth(3).getByRole("button", { name: "Show 2 earlier messages" }).press("Enter");
  await shows(rounds.nth(3), `User What is ${AS_TEXT}?`);
  await steps.finish();
  await shows(rounds.nth(3), /done attempt 2.*a boat\. In \d+ Out \d+ Held \$.* Cost \$.* Finish stop/);
  expect(await page.evaluate(() => document.activeElement?.textContent)).toBe("Hide the earlier messages");

  await shows(rounds.first(), `System Be ${AS_TEXT}`);
  await shows(rounds.first(), `User What is ${AS_TEXT}? Reasoning Think ${AS_TEXT} Calls lookup word ${AS_TEXT}`);
  await rounds.first().getByText("temperature 0.5").click();
  await shows(rounds.first(), `description ${AS_TEXT}`);
  await shows(rounds.nth(1), `Arguments word ${AS_TEXT} Result meaning ${AS_TEXT} Held $0.50 Cost $0.50`);
  await shows(rounds.nth(2), `Down ${AS_TEXT}`);
  expect(await page.locator("main img").count()).toBe(0);
  await expectAccessible(page);

  await link(page, "Calls").click();
  await page.getByLabel("Order").selectOption("cost");
  await shows(rowsOf(page).first(), /lookup.*\$0\.50$/);
  await page.getByRole("listbox").press("ArrowDown");
  await shows(page.getByRole("complementary"), `Result meaning ${AS_TEXT}`);
  await expectAccessible(page);
  await page.getByLabel("State").selectOption("failed");
  await textsOf(rowsOf(page)).toEqual([expect.stringMatching(/^a → m failed/)]);
});

test("each agent has its own transcript, in pages, and a call's link leads to it", async ({ rig, visit }) => {
  const talker = defineAgent({
    role: "talker",
    async run(ctx, rounds) {
      for (let round = 1; round <= rounds; round++)
        await ctx.generate({
          model: "m",
          system: round < 23 ? "Old." : "New.",
          prompt: `Round ${round} of ${rounds}.`,
        });
    },
  });
  const lead = defineAgent({
    role: "lead",
    delegates: [talker],
    run: (ctx, counts) => Promise.all(counts.map((rounds) => ctx.delegate(talker, rounds))).then(() => "done"),
  });
  await rig.localWorker([lead, talker], { models: { m: { model: scriptedModel(() => ({ text: "Yes." })) } } });
  const [run, idle] = await Promise.all([[25, 1], []].map((counts) => rig.client.start("lead", counts)));
  await Promise.all([run.result(), idle.result()]);
  const page = await visit(`/runs/${run.id}/transcript?of=talker`);
  const rounds = page.getByRole("article");

  await shows(rounds.last(), "Round 20 of 25.");
  await link(page, "Later").first().click();
  await shows(rounds.nth(2), "New system New. User Round 23 of 25.");
  await page.getByLabel("Agent", { exact: true }).selectOption("talker#2");
  await textsOf(rounds).toEqual([expect.stringContaining("System Old. User Round 1 of 1. Reply Yes.")]);
  await goTo(
    page,
    `/runs/${run.id}/transcript?call=${(await run.calls()).findLast(({ agent }) => agent === "talker").id}`,
  );
  await shows(rounds.last(), "Round 25 of 25.");

  await goTo(page, `/runs/${idle.id}/transcript`);
  await shows(page.locator("main"), "This run made no calls");
  await expectAccessible(page);
});
