import { z } from "zod";
import { PurserError } from "../errors.js";
import { MANY_MORE, runBounded } from "../schemas/bounded.js";

const MAX_ISSUES_SHOWN = 5;

/** A path or a message can quote the value's keys, which may be megabytes. */
const MAX_SHOWN_LENGTH = 1_000;

const clip = (text: string): string =>
  text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH).toWellFormed()}…` : text;

/** One line that names the first wrong fields and what was expected of each. */
export function describeIssues({ issues }: Pick<z.ZodError, "issues">): string {
  const found = issues.filter(({ message }) => message !== MANY_MORE);
  const shown = found
    .slice(0, MAX_ISSUES_SHOWN)
    .map(({ path, message }) => (path.length > 0 ? `${clip(z.core.toDotPath(path))}: ` : "") + clip(message));
  if (found.length < issues.length) shown.push(MANY_MORE);
  else if (found.length > shown.length) shown.push(`and ${found.length - shown.length} more`);
  return shown.join("; ");
}

export type Checked<T> = { value: T; issues?: undefined } | Pick<z.ZodError, "issues">;

export function toChecked<T>({ value, issues }: z.core.ParsePayload, context: z.core.ParseContextInternal): Checked<T> {
  if (issues.length === 0) return { value: value as T };
  return { issues: issues.map((issue) => z.core.util.finalizeIssue(issue, context, z.core.config())) };
}

/** Use it in place of `safeParse` for a value of any size: that one takes memory for every wrong item. */
export function tryParse<T>(schema: z.ZodType<T>, value: unknown): Checked<T> {
  const context = { async: false };
  const result = runBounded(schema, value, context);
  if (result instanceof Promise) throw new z.core.$ZodAsyncError();
  return toChecked(result, context);
}

export function invalid(code: string, subject: string, problem: string): PurserError {
  return new PurserError(code, `${subject} is not valid (${problem}). Correct it and try again.`);
}

const MAX_FIELDS_NAMED = 50;

export interface WrongField {
  path: (string | number)[];
  detail: string;
}

/** Beside the errors and not on them, so that a log of one does not have its fields twice. */
const wrongFields = new WeakMap<Error, WrongField[]>();

/** Notes which fields `error` is about, for a form that shows each fault by its field. */
export function aboutFields(error: PurserError, { issues }: Pick<z.ZodError, "issues">): PurserError {
  const named = issues.filter(({ message }) => message !== MANY_MORE).slice(0, MAX_FIELDS_NAMED);
  const stepOf = (step: PropertyKey): string | number => (typeof step === "number" ? step : clip(String(step)));
  wrongFields.set(
    error,
    named.map(({ path, message }) => ({ path: path.map(stepOf), detail: clip(message) })),
  );
  return error;
}

export const wrongFieldsOf = (error: Error): WrongField[] | undefined => wrongFields.get(error);

/** Parses `value`, or throws `code` with a message about `subject`. Without a schema, anything passes. */
export function parse<T>(schema: z.ZodType<T> | undefined, value: unknown, code: string, subject: string): T {
  if (!schema) return value as T;
  const result = tryParse(schema, value);
  if (!result.issues) return result.value;
  throw aboutFields(invalid(code, subject, describeIssues(result)), result);
}

/** Fleet, role, tool and model names appear in Redis keys and in providers' tool lists, which both restrict them. */
export const nameSchema = z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, {
  error: "use 1 to 64 letters, digits, '-' or '_', starting with a letter or digit",
});

const TEN_YEARS_MS = 10 * 365 * 86_400_000;
export const durationSchema = z.number().nonnegative().max(TEN_YEARS_MS).transform(Math.ceil);

/** For what a process times itself: Node fires a longer timer at once. */
export const timerSchema = z
  .int()
  .positive()
  .max(2 ** 31 - 1);

export const functionSchema = z.custom<(...args: never[]) => unknown>((value) => typeof value === "function", {
  error: "expected a function",
});

/** A name that users choose and that is stored as it is. */
export const labelSchema = z
  .string()
  .min(1)
  .max(256)
  .refine((text) => text.isWellFormed() && !/\p{Cc}/u.test(text), {
    error: "expected text without control characters",
  });

export const refsSchema = z.array(z.string().max(2_048)).max(500);

const publicUrlSchema = z
  .url({ protocol: /^https?$/, error: "expected an address such as https://agents.example.com" })
  .refine((text) => !/[?#@]/.test(text), { error: "expected no query, fragment or password" });

/** The address at which others reach the fleet's API, with no slash at its end. */
export function parsePublicUrl(text: string, subject: string): string {
  return new URL(parse(publicUrlSchema, text.trim(), "invalid_option", subject)).href.replace(/\/+$/, "");
}
