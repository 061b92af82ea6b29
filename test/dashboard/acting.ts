import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";

/** What a user or a model might write, and how a page must show it. */
export const HOSTILE = '<img src=x onerror="alert(1)"> \u202e\u0007';
export const SHOWN = '<img src=x onerror="alert(1)"> \\u202e\\u0007';

export async function expectOnlyText(page: Page): Promise<void> {
  expect(await page.locator("main img").count()).toBe(0);
  expect(await page.getByRole("main").textContent()).not.toMatch(/\u202e/);
}

export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });

/** Lets the next POST to such a URL reach the API, and keeps its reply from the page. */
export async function loseNextReply(page: Page, url: RegExp): Promise<void> {
  await page.route(
    url,
    async (route) => {
      await route.fetch();
      await route.abort();
    },
    { times: 1 },
  );
}

/** The id of the run whose page is open, once that is not `other`'s. */
export async function openRun(page: Page, other = ""): Promise<string> {
  await page.waitForURL(({ hash }) => /^#\/runs\/\w+$/.test(hash) && hash !== `#/runs/${other}`);
  return page.url().split("/").at(-1);
}
