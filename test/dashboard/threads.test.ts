import { defineAgent, defineMemory, defineTool } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { expectAccessible } from "./accessible.js";
import { card, goTo, link, shows, test, textsOf } from "./helpers.js";
import { bodyRows, button, expectNoMarkup, HOSTILE, HOSTILE_SHOWN, polled, switchTo } from "./lists.js";

const lookup = defineTool({ name: "lookup", effect: "read", run: () => ({ status: `${HOSTILE}\u001b` }) });
const notes = defineMemory({ name: "notes", scope: "thread" });
const agents = [
  defineAgent({ role: "support", model: "small", tools: [lookup], memory: [notes] }),
  defineAgent({ role: "echo", run: (_, input) => input }),
  defineAgent({ role: "waiter", run: (ctx) => ctx.waitFor("go") }),
];
const model = () =>
  scriptedModel(({ messages }) =>
    messages.at(-1).role === "tool"
      ? { text: "It ships today." }
      : { toolCalls: [{ name: "lookup", args: { id: 7 } }] },
  );

test("a thread is found, read by its turns and deleted, and its text stays text", async ({ rig, visit }) => {
  const { client } = rig;
  await rig.localWorker(agents, { models: { small: { model: model() } } });
  const page = await visit("/threads", { as: "root" });
  await shows(page.getByRole("main"), "No threads yet");
  await expectAccessible(page);

  const address = { thread: HOSTILE, tenant: "acme" };
  const say = async (role, text, options) => (await client.start(role, text, options)).result();
  await Promise.all(
    Array.from({ length: 50 }, (_, index) => say("echo", "Hi", { thread: `chat-${index}`, tenant: "bolt" })),
  );
  await Promise.all(Array.from({ length: 20 }, (_, index) => say("echo", `Message ${index}`, address)));
  const { runId } = await say("support", `Where is ${HOSTILE}\u0007?`, address);
  await shows(bodyRows(page).first(), `${HOSTILE_SHOWN} acme support`);
  await eventually(() => bodyRows(page).count()).toBe(50);
  await expectNoMarkup(page);
  await link(page, "Next page").press("Enter");
  await textsOf(bodyRows(page)).toEqual([expect.stringMatching(/^chat-\d+ bolt echo/)]);
  await expectAccessible(page);
  await page.getByLabel("Tenant").fill("acme");
  await page.keyboard.press("Enter");
  await link(page, HOSTILE_SHOWN).press("Enter");

  const last = card(page, "Turn 21");
  await last.getByText("Result of lookup").press("Enter");
  await textsOf(last.getByRole("listitem")).toEqual([
    `User Where is ${HOSTILE_SHOWN}\\u0007?`,
    "Assistant Calls lookup",
    `Tool Result of lookup status ${HOSTILE_SHOWN}\\u001b`,
    "Assistant It ships today.",
  ]);
  const search = new URLSearchParams(address);
  const links = [`Run ${runId}`, "Continue in chat", "Its runs", "Memory: notes"];
  expect(await Promise.all(links.map((name) => link(page, name).getAttribute("href")))).toEqual([
    `#/runs/${runId}`,
    `#/chat?role=support&${search}`,
    `#/runs?${search}`,
    `#/memory/notes?${search}`,
  ]);
  await expectNoMarkup(page);
  await expectAccessible(page);
  await link(page, "Next page").click();
  await textsOf(page.getByRole("heading", { level: 2 })).toEqual(["Turn 1"]);

  // A run that begins under the dialog takes neither the dialog nor the thread away.
  await button(page, "Delete").click();
  const live = await client.start("waiter", null, address);
  await polled(page, "/internal/turns");
  await button(page, "Delete it").click();
  await shows(page.getByRole("dialog").getByRole("alert"), `has a run that has not ended (${live.id})`);
  await page.keyboard.press("Escape");
  await shows(page.getByRole("status"), "A run is at work on this thread.");
  await live.cancel();

  await switchTo(page, "only-read");
  await link(page, "Its runs").waitFor();
  await card(page, "Turn 1").waitFor();
  expect(await button(page, "Delete").or(link(page, "Continue in chat")).count()).toBe(0);
  await switchTo(page, "bolt");
  await shows(page.getByRole("alert"), "forbidden tenant");
  await goTo(page, `/threads?${new URLSearchParams({ thread: HOSTILE })}`);
  await shows(page.getByRole("main"), "This thread has no messages");

  await switchTo(page, "acme");
  await button(page, "Delete").click();
  await button(page, "Delete it").click();
  await shows(page.getByRole("main"), "No threads yet");
  expect(await client.thread(HOSTILE, { tenant: "acme" }).messages()).toEqual([]);
});
