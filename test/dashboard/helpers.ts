import type { Browser, Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { callerOf, TOKENS, tokenOf } from "../api/helpers.js";
import { eventually } from "../support/eventually.js";
import { test as base } from "../support/rig.js";
import { CHROMIUM, launchBrowser, NEEDS_CHROMIUM } from "./browser.js";

/** Starts an API, and opens one of its views. With `as`, the API has tokens, and the page asks for one. */
type Visit = (view: string, options?: { as?: string }) => Promise<Page>;

export async function signIn(page: Page, as: string): Promise<void> {
  await page.getByLabel("Token").fill(tokenOf(as));
  await page.keyboard.press("Enter");
}

/** A test fails if its page throws, or breaks its Content-Security-Policy. */
export const test = base.extend<{ page: Page; faults: string[]; visit: Visit; launch: () => Promise<Browser> }>({
  launch: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      let launching: Promise<Browser> | undefined;
      await use(() => (launching ??= launchBrowser()));
      await (await launching)?.close();
    },
    { scope: "file" },
  ],
  faults: async ({ skip }, use) => {
    skip(!CHROMIUM, NEEDS_CHROMIUM);
    const faults: string[] = [];
    await use(faults);
    expect(faults).toEqual([]);
  },
  page: async ({ faults, launch }, use) => {
    const page = await (await launch()).newPage({ viewport: { width: 1360, height: 860 } });
    // A page's first route turns interception on, and a request that follows at once can slip past it.
    // This route matches nothing, and keeps interception on from the start.
    await page.context().route(/^$/, (route) => route.fallback());
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
    });
    await use(page);
    await page.close();
  },
  visit: ({ page, rig }, use) =>
    use(async (view, { as } = {}) => {
      const api = rig.spawn(["api", "--port", "0", "--fleet", rig.name], as ? { PURSER_API_TOKENS: TOKENS } : {});
      await page.goto(`${(await callerOf(api)).url}/#${view}`);
      if (as) await signIn(page, as);
      return page;
    }),
});

/** The words of each match, as they are laid out, with single spaces. */
export const textsOf = (found: Locator) =>
  eventually(async () => (await found.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim()));

export const shows = (found: Locator, text: string | RegExp) =>
  textsOf(found).toContainEqual(typeof text === "string" ? expect.stringContaining(text) : expect.stringMatching(text));

export const link = (page: Page, name: string | RegExp) => page.getByRole("link", { name, exact: true });
export const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const rowsOf = (page: Page) => page.getByRole("listbox").getByRole("option");

/** Presses a button, and then the one that confirms it. */
export async function confirm(page: Page, name: string, verb: string): Promise<void> {
  await page.getByRole("button", { name, exact: true }).click();
  await page.getByRole("dialog").getByRole("button", { name: verb, exact: true }).click();
}

export const goTo = (page: Page, view: string) => page.goto(new URL(`#${view}`, page.url()).href);
