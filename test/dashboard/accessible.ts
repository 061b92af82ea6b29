import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect } from "vitest";

/** Fails if the page, as it is now, breaks any of axe-core's default rules in the light theme or the dark one. */
export async function expectAccessible(page: Page): Promise<void> {
  // The page's Content-Security-Policy refuses a script tag, but does not apply to what the debugger evaluates.
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const broken: string[] = [];
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    // Colour is all that the themes differ in.
    const options = {
      preload: false,
      resultTypes: ["violations"],
      ...(colorScheme === "dark" && { runOnly: ["color-contrast"] }),
    };
    const violations = await page.evaluate<axe.Result[]>(
      `axe.run(${JSON.stringify(options)}).then((results) => results.violations)`,
    );
    for (const { id, nodes } of violations) {
      for (const { html, failureSummary } of nodes) broken.push(`${colorScheme}, ${id}: ${html}\n${failureSummary}`);
    }
  }
  expect(broken, `Accessibility of ${new URL(page.url()).hash}`).toEqual([]);
}
