import { andThen, type Conformed, conform, type Eventually, invalid, isJson, parse } from "@purser/core";
import type { z } from "zod";
import type { Scope } from "../runtime/scope.js";
import { handled } from "../runtime/step.js";
import { runStep } from "../steps/user-step.js";

/** What a check found, as it is journalled. With neither field it passed, and its value is not JSON. */
type Finding = { value?: unknown; problem?: string };

/** An async refinement does I/O, so its first finding is journalled, and reaches the handler in the journal's order. */
function asStep(scope: Scope, checking: Promise<Conformed>): Promise<Conformed> {
  handled(checking);
  async function find(): Promise<Finding> {
    const found = await checking;
    return found.problem !== undefined || isJson(found.value) ? found : {};
  }
  const load = async (finding: unknown): Promise<unknown> =>
    Object.keys(finding as Finding).length > 0 ? finding : checking.catch((error) => ({ problem: String(error) }));
  return runStep(scope, "check schema", find, { load, isFree: true }) as Promise<Conformed>;
}

/** Parses a value by the user's schemas, or throws `code`. It gives a promise only if one of them is async. */
export function checkAnswer(
  scope: Scope,
  schemas: readonly (z.ZodType | undefined)[],
  value: unknown,
  code: string,
  subject: string,
): Eventually<unknown> {
  const result = conform(
    schemas.filter((schema) => schema !== undefined),
    value,
  );
  return andThen(result instanceof Promise ? asStep(scope, result) : result, (found) => {
    if (found.problem !== undefined) throw invalid(code, subject, found.problem);
    return found.value;
  });
}

/** The same, except that in format 1 no string stood for a date, and no refinement could be async. */
export const check: typeof checkAnswer = (scope, schemas, value, code, subject) =>
  scope.isFormat1
    ? schemas.reduce((parsed, schema) => parse(schema, parsed, code, subject), value)
    : checkAnswer(scope, schemas, value, code, subject);
