import type { StartOptions } from "@purser/client";
import { PurserError } from "@purser/core";
import { z } from "zod";
import { durationMs } from "./flags.js";
import { formatTime } from "./view/format.js";

const TEN_YEARS_MS = 10 * 365 * 86_400_000;
const EXAMPLE = "2030-01-31T09:00Z or 2030-01-31T09:00+01:00";

/** `Date.parse` alone would guess a missing zone, and take 30 February for a day in March. */
export function parseStartTime(text: string, nowMs: number, flag = "--at", example = EXAMPLE): number {
  const refusal = (problem: string): PurserError => new PurserError("invalid_option", `${flag} "${text}" ${problem}`);
  const [, day, time, seconds = ":00", zone] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  if (!day) throw refusal(`is not a time. Write it as ${example}.`);
  if (!zone) throw refusal(`needs ${time ? "a" : "a time of day and a"} time zone. Write it as ${example}.`);
  const whole = `${day}T${time}${seconds}${zone}`;
  if (!z.iso.datetime({ offset: true }).safeParse(whole).success) {
    throw refusal("does not exist. Check its month, day, time and zone.");
  }
  const atMs = Date.parse(whole);
  if (Math.abs(atMs - nowMs) >= TEN_YEARS_MS) throw refusal("is over ten years from now. Check its year.");
  return atMs;
}

/** A time, or a duration that says how long ago. */
export function parseMoment(flag: string, text: string, nowMs: number): number {
  const agoMs = durationMs(text);
  if (agoMs !== null) return Math.max(0, nowMs - agoMs);
  return parseStartTime(text, nowMs, flag, `${EXAMPLE}, or as how long ago, such as 90m or 7d`);
}

/** A time that has passed is not refused, since a start that is repeated with its key must still succeed. */
export function lateLines({ at }: StartOptions): string[] {
  return at && Number(at) < Date.now() ? [`${formatTime(Number(at))} has passed, so the run does not wait.`] : [];
}
