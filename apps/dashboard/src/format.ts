import type { Dimension } from "@purser/core";
import { shortened } from "@purser/core/text";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const cents = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const fractions = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", minimumFractionDigits: 4 });
const specks = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumSignificantDigits: 2 });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

export const UNITS: Record<Dimension, string> = { usd: "Cost", tokens: "Tokens", toolCalls: "Tool calls" };
export const DIMENSIONS = Object.keys(UNITS) as Dimension[];

export const count = (value: number): string => whole.format(value);
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share: number): string => `${Math.round(share * 100)}%`;
export const dateTime = (at: number): string => calendar.format(at);
export const timeOfDay = (at: number): string => clock.format(at);
export const words = (code: string): string => code.replaceAll("_", " ");

export function amount(dimension: Dimension, value: number): string {
  if (dimension !== "usd") return count(value);
  const isWholeCents = Math.abs(value * 100 - Math.round(value * 100)) < 1e-9;
  if (Math.abs(value) >= 1 || isWholeCents) return cents.format(value);
  return (Math.abs(value) < 0.0001 ? specks : fractions).format(value);
}

export function withUnit(dimension: Dimension, value: number): string {
  return dimension === "usd" ? amount(dimension, value) : plural(value, dimension === "tokens" ? "token" : "tool call");
}

export function duration(ms: number): string {
  if (ms < 1_000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60_000) return `${Number((ms / 1_000).toFixed(ms < 10_000 ? 2 : 1))} s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes} min ${Math.floor(ms / 1_000) % 60} s`;
  return minutes < 2_880 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.floor(minutes / 1_440)} days`;
}

export function ago(at: number): string {
  const ms = Date.now() - at;
  if (ms < 60_000) return `${Math.max(0, Math.floor(ms / 1_000))} s ago`;
  return `${ms < 3_600_000 ? `${Math.floor(ms / 60_000)} min` : duration(ms)} ago`;
}

/** Shows the characters that would otherwise hide, or reorder what is around them. */
export function visible(text: string): string {
  return text.replace(
    /(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function asText(value: unknown): string {
  return visible(typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
}

export function clip(text: string, length: number): string {
  return text.length > length ? shortened(text, length - 1) : text;
}
