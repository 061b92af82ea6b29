import { stringify } from "safe-stable-stringify";
import { z } from "zod";

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The order of an object's keys makes no difference to it. */
export function textOf(value: unknown): string {
  return typeof value === "string" ? value : (stringify(value) ?? "");
}

const name = z.union([z.string().min(1).max(256), z.number()], "must be a name of 1 to 256 characters");
const optionalName = z.union([z.string().max(256), z.number()], "must be a name of up to 256 characters").nullish();
const amount = z.number("must be a number of up to 15 digits").nullish();
const schema = z.object({
  msg_id: name,
  sender: name,
  kind: name,
  recipient: optionalName,
  correlation_id: optionalName,
  causation_id: optionalName,
  seq: amount,
  tokens: amount,
  refs: z.array(z.unknown(), "must be a list").nullish(),
});

/** An envelope from any system, with what it left out filled in. Absent names are empty, and an absent time is 0. */
export interface Entry {
  msg_id: string;
  seq: number | null;
  sender: string;
  recipient: string;
  kind: string;
  run: string;
  cause: string;
  payload: Fields;
  refs: string[];
  tokens: number;
  at: number;
}

/** As milliseconds, a number in this range would be a time in the early 1970s. */
const isEpochSeconds = (at: number): boolean => at >= 1e9 && at < 1e11;

function millisecondsOf(at: unknown): number {
  if (typeof at === "number") return isEpochSeconds(at) ? Math.round(at * 1_000) : at;
  if (typeof at !== "string") return 0;
  // A time with more digits than a double keeps comes as text.
  return /^\d[\d.]{15,}$/.test(at) ? millisecondsOf(Number(at)) : Date.parse(at);
}

/** The envelope, or else what is wrong with it. */
export function toEntry(value: unknown): Entry | string {
  if (!isFields(value)) return "is not a JSON object; put one envelope on each line";
  const { data, error } = schema.safeParse(value);
  if (!data) {
    const { path, message } = error.issues[0] as z.core.$ZodIssue;
    const field = String(path[0]);
    if (value[field] != null) return `is not an envelope: "${field}" ${message}`;
    return `has no "${field}"; every envelope needs "msg_id", "sender" and "kind"`;
  }
  const { payload, at } = value;
  return {
    msg_id: String(data.msg_id),
    seq: data.seq ?? null,
    sender: String(data.sender),
    recipient: String(data.recipient ?? "") || "@all",
    kind: String(data.kind),
    run: String(data.correlation_id ?? ""),
    cause: String(data.causation_id ?? ""),
    payload: isFields(payload) ? payload : payload == null ? {} : { value: payload },
    refs: [...new Set(data.refs?.map(textOf))].sort(),
    tokens: data.tokens ?? 0,
    at: millisecondsOf(at) || 0,
  };
}

/** `@client`, `@all` and the like are addresses. */
export function isAgent(id: string): boolean {
  return !id.startsWith("@");
}
