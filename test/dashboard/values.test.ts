import { readFile } from "node:fs/promises";
import type { Locator } from "playwright-core";
import { defineAgent } from "purser";
import { expect } from "vitest";
import { expectAccessible } from "./accessible.js";
import { card, goTo, rowsOf, shows, test, textsOf } from "./helpers.js";

const FAMILY = "👩‍👩‍👧‍👦";

async function download(control: Locator): Promise<[name: string, content: string]> {
  const [saved] = await Promise.all([control.page().waitForEvent("download"), control.press("Enter")]);
  return [saved.suggestedFilename(), await readFile(await saved.path(), "utf8")];
}

test("all of a large value is shown on asking, in whole characters, with little of it laid out", async ({
  rig,
  visit,
}) => {
  const text = `${FAMILY.repeat(40_000)}<img src=x onerror=1>\u202e`;
  const thirty = (item: unknown) => Array(30).fill(item);
  const output = { text, list: Array.from({ length: 50_000 }, (_, n) => n), cube: thirty(thirty(thirty(1))) };
  await rig.localWorker([defineAgent({ role: "lead", run: () => output })]);
  const run = await rig.client.start("lead", FAMILY.repeat(20));
  await run.result();
  const page = await visit(`/runs/${run.id}`);
  const box = card(page, "Output");
  await shows(box, `text ${FAMILY.repeat(109)}… Show all 440,022 characters`);

  await box.getByRole("button", { name: /^Show all .* characters/ }).press("Enter");
  await textsOf(page.locator(":focus")).toEqual(["Show less"]);
  const pieces = await box.locator(".long-text > *").allTextContents();
  expect(pieces.join("") === text.replace("\u202e", "\\u202e")).toBe(true);
  expect(pieces.filter((piece) => !piece.startsWith(FAMILY))).toEqual([]);
  // A piece that has not been laid out has no text as drawn.
  expect(await box.locator(".long-text > *").last().innerText()).toBe("");
  expect((await download(box.getByRole("button", { name: "Download" })))[1] === text).toBe(true);

  await box.getByRole("button", { name: "Show all 50,000 items" }).click();
  expect(await box.locator(".long-text > *").last().textContent()).toMatch(/\n49999: 49999$/);
  expect(await box.locator("*").count()).toBeLessThan(1_000);

  await goTo(page, `/runs/${run.id}/envelopes`);
  await shows(rowsOf(page), ` ${FAMILY.repeat(14)}…`);
});

test.for(["root", "acme"])("a ref downloads its tenant's artifact with the token of %s", async (as, { rig, visit }) => {
  const gone = `artifact:text:${"0".repeat(40)}`;
  const run = async (ctx) => `See ${await ctx.artifacts.put("<script>1</script>")} and ${gone}.${" More.".repeat(300)}`;
  await rig.localWorker([defineAgent({ role: "lead", run })]);
  const files = [{ data: Buffer.from("a,b"), mediaType: "text/csv", filename: "sales.csv" }];
  const { runId } = await (await rig.client.start("lead", "Sum it", { tenant: "acme", files })).result();
  const page = await visit(`/runs/${runId}`, { as });

  expect(await download(card(page, "Input").getByRole("link"))).toEqual(["sales.csv", "a,b"]);
  const links = card(page, "Output").getByRole("link");
  expect(await download(links.first())).toEqual([expect.stringMatching(/^\w+\.txt$/), "<script>1</script>"]);
  await links.last().click();
  await shows(page.getByRole("alert"), /no artifact/);
  await page.getByRole("button", { name: /^Show all/ }).click();
  await textsOf(links).toHaveLength(2);
  await expectAccessible(page);
});
