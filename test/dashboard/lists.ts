// For the tests of pages that list things.
import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { signIn } from "./helpers.js";

/** Fit for a name, which may have no control character. It has markup, a URL's own marks and a mark that reverses text. */
export const HOSTILE = "<img src=x onerror=alert(1)>/?#%&\u202e";
export const HOSTILE_SHOWN = "<img src=x onerror=alert(1)>/?#%&\\u202e";

export async function expectNoMarkup(page: Page): Promise<void> {
  expect(await page.locator("main img").count()).toBe(0);
  expect(await page.locator("main").innerText()).not.toMatch(/(?![\t\n])[\p{Cc}\u202e]/u);
}

/** Resolves once the page has read this path twice more, so that it has drawn what was true at the call. */
export async function polled(page: Page, path: string): Promise<void> {
  for (let reads = 0; reads < 2; reads++) await page.waitForResponse((response) => response.url().includes(path));
}

export async function switchTo(page: Page, as: string): Promise<void> {
  await page.getByRole("button", { name: "Sign out" }).click();
  await signIn(page, as);
}

export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const bodyRows = (within: Page | Locator) => within.locator("tbody tr");
