import { z } from "zod";

/** The first and last instant that an `asOf` can mean. "2026" is neither older nor newer than "2026-03-01". */
export interface Span {
  fromMs: number;
  toMs: number;
}

const DAY_MS = 86_400_000;
const ISO_8601 = /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:T(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?)?)?$/;

/** `undefined` if the text is not a real date. A time without a zone is UTC, so that all machines agree. */
export function spanOf(asOf: string): Span | undefined {
  const [, year, month, day, time, zone = "Z"] = ISO_8601.exec(asOf) ?? [];
  if (!year) return undefined;
  const date = `${year}-${month ?? "01"}-${day ?? "01"}`;
  const start = new Date(`${date}T00:00Z`);
  // Date rolls 30 February over into March.
  if (start.getUTCDate() !== Number(day ?? 1)) return undefined;
  if (time) {
    const atMs = Date.parse(`${date}T${time}${zone}`);
    return Number.isNaN(atMs) ? undefined : { fromMs: atMs, toMs: atMs };
  }
  const fromMs = start.getTime();
  const nextMs = day ? fromMs + DAY_MS : start.setUTCMonth(start.getUTCMonth() + (month ? 1 : 12));
  return { fromMs, toMs: nextMs - 1 };
}

export const asOfSchema = z
  .string()
  .refine((text) => spanOf(text), "expected an ISO 8601 date or time, such as 2026-03-01");
