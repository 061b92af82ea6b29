import { expect, test } from "vitest";
import { isInDocument, lineOf } from "./passages.js";
import { readWithCode } from "./reading.js";

function read(claim: string, text: string): string {
  const { findings, related } = readWithCode(claim, { path: "a.md", text });
  for (const { quote } of [...findings, ...related]) expect(isInDocument(quote, text)).toBe(true);
  return findings.map(({ conclusion }) => conclusion).join() || (related.length > 0 ? "related" : "silent");
}

test.each([
  ["The timeout is 10 seconds", "The **timeout** is 10s.", "supported"],
  ["The timeout is 10 seconds", "The timeout is\r\nten seconds.", "supported"],
  ["The timeout is 60 seconds", "| Timeout | 1 minute |", "supported"],
  ["The timeout is 10 seconds", "Updated: 2026-01-01\nThe timeout is 10 minutes.", "contradicted"],
  ["The timeout is 10 seconds", "The timeout is not 10 seconds.", "contradicted"],
  ["The timeout is 10 seconds", "The timeout is not 30 seconds.", "related"],
  ["The timeout is 10 seconds", "The timeout went from 10 seconds to 30 seconds.", "related"],
  ["The timeout is 10 seconds", "If the timeout is 10 seconds, raise it.", "related"],
  ["The timeout is 10 seconds", "```\ntimeout 30 seconds\n```\nLunch is 10 seconds away.", "silent"],
  ["The search timeout is 10 seconds", "# Search\n## Limits\nThe timeout is 5 seconds.", "contradicted"],
  ["The search timeout is 10 seconds", "# Search\n# Upload\nThe timeout is 5 seconds.", "related"],
  ["The fee is $1,500", "- The fee is $1500.00.\n- Other things.", "supported"],
  ["The account is 1234567890123456789", "The account is 1234567890123456788.", "related"],
  ["The account is 1234567890123456789", "The account is 1,234,567,890,123,456,789.", "supported"],
  ["The fee is $15", "The fee is €15.", "related"],
  ["The fee is 1.5%", "The fee is 1,5%.", "related"],
  ["The minimum is 5 degrees", "The minimum is -5 degrees.", "contradicted"],
  ["Backups are encrypted", "Backups aren’t encrypted.", "contradicted"],
  ["Backups are not encrypted", "Backups are never encrypted.", "supported"],
  ["Backups are encrypted", "Backups are encrypted and are not shared.", "supported"],
  ["Backups are encrypted", "Backups are compressed but not encrypted.", "related"],
  ["Backups are encrypted", "Are backups encrypted?", "related"],
  ["接口超时为10秒", "欢迎使用。接口的超时时间是 ３０ 秒。", "contradicted"],
  ["备份会加密", "备份不会加密。", "contradicted"],
])("%j against %j is %s", (claim, text, expected) => {
  expect(read(claim, text)).toBe(expected);
});

test("a quote is found with or without its markup, and an altered one is not", () => {
  const text = "# Limits\n\nThe **timeout** is\n130 seconds.";
  const quotes = ["The **timeout** is 130 seconds.", "timeout is 130 seconds", "30 seconds", ""];
  expect(quotes.map((quote) => isInDocument(quote, text))).toEqual([true, true, false, false]);
  expect(quotes.map((quote) => lineOf(quote, text))).toEqual([3, 3, undefined, undefined]);
});

test("a form feed does not move a quote's line", () => {
  expect(lineOf("The fee is $15.", "Prices.\n\f\nThe fee is $15.")).toBe(3);
});
