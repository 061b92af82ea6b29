import { z } from "zod";
import { PurserError } from "../errors.js";
import { isThenable } from "../schemas/conform.js";
import { functionSchema } from "../values/validate.js";
import type { RunContext } from "./register.js";

/** Which runs share a memory or a cache. A function gives a key within the run's tenant. Only `fleet` crosses tenants. */
export type SharingScope =
  | "tenant"
  | "thread"
  | "fleet"
  | ((run: { context: RunContext; tenant: string | undefined }) => string | number | null | undefined);

export type ScopeKind = "tenant" | "thread" | "fleet" | "key";

/** One value of a scope. `thread` is as Redis knows it. */
export interface Circle {
  kind: ScopeKind;
  tenant?: string;
  thread?: string;
  key?: string;
}

export const scopeSchema = z.union([z.enum(["tenant", "thread", "fleet"]), functionSchema], {
  error: 'state who shares it: "tenant", "thread", "fleet", or a function that gives a key within the tenant',
});

export const scopeKindOf = (scope: SharingScope): ScopeKind => (typeof scope === "function" ? "key" : scope);

/** What a template makes of a missing value. Every run that lacks the value would share that key. */
const MISSING = /undefined|(^|[^a-zA-Z0-9])(null|NaN)([^a-zA-Z0-9]|$)|\[object \w+\]/;

/** The runs that this one shares with. It throws if the scope comes to nothing: any default would be shared with strangers. */
export function circleOf(
  scope: SharingScope,
  { context, tenant, thread }: { context: RunContext; tenant: string | undefined; thread: string | undefined },
  subject: string,
): Circle {
  const refuse = (problem: string): never => {
    throw new PurserError("no_scope", `${subject} ${problem}`);
  };
  if (scope === "fleet") return { kind: scope };
  if (scope === "tenant")
    return tenant
      ? { kind: scope, tenant }
      : refuse('is kept by tenant, and this run has none. Start it with a `tenant`, or use the scope "fleet".');
  if (scope === "thread")
    return thread
      ? { kind: scope, tenant, thread }
      : refuse("is kept by thread, and this run has none. Start it with a `thread`.");

  let given: unknown;
  try {
    given = scope({ context, tenant });
  } catch (error) {
    refuse(
      `has a scope function that threw a ${Object(error).name ?? "value"}. Start the run with the \`context\` that it reads.`,
    );
  }
  if (isThenable(given)) given.then(undefined, () => {});
  const key = typeof given === "string" || typeof given === "number" ? String(given) : "";
  return key.trim() !== "" && !MISSING.test(key)
    ? { kind: "key", tenant, key }
    : refuse(
        "has a scope function that gave no key for this run. Start the run with the `context` that it reads, and return a string.",
      );
}
