import { defineAgent } from "purser";
import { expect } from "vitest";
import timeout from "../../examples/api-timeout/fleet.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { card, goTo, link, rowsOf, shows, test, textsOf } from "./helpers.js";

const like = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test("a live run is followed to its end without a reload, and through an outage", async ({ rig, visit }) => {
  const [begin, finish] = [gate(), gate()];
  const scout = defineAgent({
    role: "scout",
    async run(ctx) {
      await ctx.charge({ usd: 0.25 });
      return ctx.step("look", () => finish.opened.then(() => "a clear road"));
    },
  });
  const lead = defineAgent({
    role: "lead",
    delegates: [scout],
    async run(ctx) {
      await ctx.step("plan", () => begin.opened);
      return ctx.delegate(scout, "the road", { budget: { usd: 0.5 } });
    },
  });
  await rig.localWorker([lead, scout]);
  const page = await visit("/runs");
  await shows(page.getByRole("main"), "No runs yet");
  const run = await rig.client.start("lead", null, { budget: { usd: 1 } });
  await link(page, `lead ${run.id}`).click();
  await link(page, "lead: running · 0 tokens").waitFor();

  begin.open();
  await link(page, "scout: running · $0.25").waitFor();
  await link(page, "Budget").click();
  await textsOf(rowsOf(page)).toEqual(["lead $0.00 $0.25 $1.00 25%", "scout $0.25 $0.25 $0.50 50%"]);
  await link(page, "Timeline").click();
  await textsOf(rowsOf(page)).toEqual(like(/^lead waiting/, /^scout running/));

  await page.route("**/progress?*", (route) => route.abort());
  await shows(page.getByRole("status"), "This may be out of date");
  finish.open();
  await run.result();
  await page.unrouteAll();
  await textsOf(rowsOf(page)).toEqual(like(/^lead done/, /^scout done/));
  await link(page, "Graph").click();
  await shows(card(page, "Output"), "a clear road");
});

test("what agents write is text in every view, and the page could not make markup of it", async ({
  rig,
  visit,
  faults,
}) => {
  const markup = "<script>window.ran=1</script><img src=x onerror=window.ran=1>";
  const writer = defineAgent({
    role: "writer",
    async run(ctx) {
      for (const _ of [1, 2]) await ctx.board.set(markup, markup, { expectedVersion: 0 });
      const notes = ctx.board.document("notes", { check: (text) => ({ ok: text.endsWith("!"), reason: markup }) });
      for (const replace of ["Dear ", "Dear!", " Ann!"]) await notes.edit([{ find: "", replace }]);
      return { conclusion: markup, evidence: [{ ref: markup }] };
    },
  });
  const lead = defineAgent({
    role: "lead",
    delegates: [writer],
    async run(ctx) {
      const claim = await (await ctx.spawn(writer, markup, { name: markup })).result();
      await ctx.arbitrate([claim]);
      await ctx.approval({ summary: `${markup}\u202e` });
      return markup;
    },
  });
  await rig.localWorker([lead, writer]);
  const run = await rig.client.start("lead", markup);
  const [{ id }] = await rig.questions(1);
  const page = await visit("/approvals");
  const main = page.getByRole("main");
  await shows(main, `${markup}\\u202e`);
  await rig.client.approvals.decide(id, { approved: true });
  await run.result();

  await goTo(page, `/runs/${run.id}`);
  await shows(card(page, "Output"), markup);
  for (const tab of ["Timeline", "Budget", "Envelopes", "Board", "Verdicts", "Analysis", "Graph"]) {
    await link(page, tab).click();
    await textsOf(page.locator(".tabs [aria-current]")).toEqual([tab]);
    await shows(main, markup);
    expect(await main.locator("script, img").count(), tab).toBe(0);
    if (tab === "Board") for (const text of ["Dear! Ann!", `failed its check: ${markup}`]) await shows(main, text);
  }
  await page.locator(".node").last().click();
  await textsOf(page.getByRole("complementary").getByRole("heading", { level: 2 })).toEqual([markup]);
  expect(await page.evaluate("window.ran")).toBe(undefined);

  expect(faults).toEqual([]);
  await expect(page.evaluate("document.body.innerHTML = '<b>bold</b>'")).rejects.toThrow("TrustedHTML");
  await eventually(() => faults.splice(0)).toEqual([expect.stringContaining("TrustedHTML")]);
});

test("groupthink is explained: the verdict's rungs, the first error and its causes", async ({ rig, visit }) => {
  await rig.localWorker([...timeout.agents]);
  const run = await rig.client.start("lead", { question: "timeout?", hint: "30s" });
  await run.result();
  const page = await visit(`/runs/${run.id}`);
  await shows(page.getByRole("status").filter({ hasText: "First error" }), 'The hint "30s"');
  await textsOf(page.getByText("unversioned")).toEqual([]);
  // A fleet takes dozens of checked cases to find collusion, so the reply is given the field here.
  await page.route("**/envelopes?*", async (route) => {
    const response = await route.fetch();
    const json = await response.json();
    for (const { payload } of json.items)
      if (payload.verdict) payload.verdict.countedAsOne = [["worker-a", "worker-b"]];
    await route.fulfill({ response, json });
  });
  await link(page, "Verdicts").click();
  await shows(page.getByRole("main"), "Counted as one source. worker-a, worker-b");
  await page.unrouteAll({ behavior: "wait" });
  await textsOf(page.getByRole("list", { name: "Rungs" }).getByRole("listitem")).toEqual(
    like(/^Rules Not settled/, /^Agreement Not settled/, /^Evidence Settled here/, ...Array(3).fill(/Not reached/)),
  );
  await textsOf(page.locator("tbody tr")).toEqual(like(/^worker-a 30s .* outweighed/, /^worker-b 30s .* outweighed/));

  await link(page, "Analysis").click();
  await shows(card(page, "First error"), "Came in at #1 handoff @client → lead Assumption input.hint = 30s");
  await textsOf(card(page, "Suspects").locator("tbody tr")).toEqual(
    like(/^#1 handoff .* hint .* 30s a guess from the text/, /result worker-a .* ruling .* certain/),
  );
  await card(page, "First error").getByRole("link", { name: "result" }).click();
  await textsOf(card(page, "Causes, nearest first").getByRole("link")).toEqual([
    "#2 handoff lead → worker-a",
    "#1 handoff @client → lead",
  ]);
});

test("a reused answer links to the run that gave it", async ({ rig, visit }) => {
  const desk = defineAgent({
    role: "desk",
    reuse: { scope: "fleet", ttlMs: 3_600_000 },
    run: () => ({ topic: "cards" }),
  });
  await rig.localWorker([desk]);
  const ask = async () => (await (await rig.client.start("desk", "Lost card")).result()).runId;
  const [first, second] = [await ask(), await ask()];
  const page = await visit(`/runs/${second}`);
  await link(page, `answer reused from ${first}`).click();
  await textsOf(page.getByText("answer reused from")).toEqual([]);
  expect(page.url()).toContain(first);
});

test("a deadlock is marked among a crowd, and so is a loop of handoffs", async ({ rig, visit }) => {
  const member = defineAgent({ role: "member", run: (ctx, peer) => peer && ctx.ask(peer) });
  const lead = defineAgent({
    role: "lead",
    delegates: [member],
    async run(ctx) {
      await Promise.all(Array.from({ length: 30 }, () => ctx.delegate(member, null)));
      const pair = [await ctx.spawn(member, "b", { name: "a" }), await ctx.spawn(member, "a", { name: "b" })];
      await Promise.allSettled(pair.map((child) => child.result()));
    },
  });
  const passing = (role, to) => defineAgent({ role, handoffs: [to], run: (ctx) => ctx.handoff(to, "not mine") });
  await rig.localWorker([lead, member, passing("ping", "pong"), passing("pong", "ping")]);
  await Promise.all([rig.local("watchdog"), rig.local("supervisor")]);
  const [stuck, looping] = [await rig.client.start("lead"), await rig.client.start("ping")];
  await Promise.all([stuck.result(), looping.result()]);

  const page = await visit(`/runs/${stuck.id}`);
  const names = (selector: string) => eventually(() => page.locator(`${selector} .name`).allTextContents());
  await names(".node").toEqual(["lead", "member × 30", "a", "b"]);
  await names(".node.cycle").toEqual(["a", "b"]);
  expect(await page.locator(".arrow.message.cycle").count()).toBe(2);

  await goTo(page, `/runs/${looping.id}`);
  await names(".node.cycle").toEqual(like(/^ping × /, /^pong × /));
  expect(await page.locator(".arrow.task.cycle").count()).toBe(2);
});

test("a run of several replies is read whole, drawn in part, and walked by keyboard and by link", async ({
  rig,
  visit,
}) => {
  const leaf = defineAgent({ role: "leaf", concurrency: 200, run: (ctx) => ctx.charge({ tokens: 2 }) });
  const lead = defineAgent({
    role: "lead",
    delegates: [leaf],
    run: (ctx) => Promise.all(Array.from({ length: 1_100 }, (_, n) => ctx.delegate(leaf, `page ${n}`))),
  });
  await rig.localWorker([lead, leaf], { cache: true });
  const run = await rig.client.start("lead");
  await run.result();

  const page = await visit(`/runs/${run.id}`);
  await link(page, "1,100 agents of the role leaf: 2,200 tokens").waitFor();
  await link(page, "Envelopes").press("Enter");
  await shows(page.locator(".toolbar"), "2,202 envelopes");
  expect(await rowsOf(page).count()).toBeLessThan(50);

  await link(page, "Timeline").press("Enter");
  await page.getByRole("listbox", { name: "Timeline" }).focus();
  for (const key of ["End", "ArrowUp", "ArrowUp"]) await page.keyboard.press(key);
  await shows(card(page, "Task"), "page 1097");
  await page.reload();
  await textsOf(page.getByRole("option", { selected: true }).locator(".branch")).toEqual(["leaf#1098"]);

  await page.getByRole("listbox").focus();
  for (const key of ["Home", "ArrowLeft", "Escape"]) await page.keyboard.press(key);
  await textsOf(rowsOf(page)).toEqual(like(/^lead \+1,100 done/));
  await textsOf(page.getByRole("complementary")).toEqual([]);
});

test("the theme follows the system until one is chosen, which is then kept", async ({ visit }) => {
  const page = await visit("/");
  const paper = () => page.evaluate("getComputedStyle(document.documentElement).backgroundColor");
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await paper()).not.toBe(light);
  await page.getByLabel("Theme").selectOption("light");
  await page.reload();
  expect(await paper()).toBe(light);
});
