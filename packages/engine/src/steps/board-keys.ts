import {
  andThen,
  type BoardEntry,
  type BoardKind,
  type Eventually,
  encodePayload,
  labelSchema,
  PurserError,
  parse,
} from "@purser/core";
import { check } from "../handler/check.js";
import type { Scope } from "../runtime/scope.js";

/** A key's newest entry. A document's comes without its value. */
export interface Read {
  kind?: BoardKind;
  entry?: BoardEntry;
}

export function checkKey({ agent }: Scope, key: string, access: "read" | "write"): void {
  parse(labelSchema, key, "invalid_option", "The board key");
  const { read, write } = agent.board ?? {};
  const prefixes = access === "write" ? write : read && [...read, ...(write ?? [])];
  if (!prefixes || prefixes.some((prefix) => key.startsWith(prefix))) return;
  throw new PurserError(
    "not_allowed",
    `Agent "${agent.role}" may not ${access} the board key "${key}". Add a prefix of it to that agent's board.${access}.`,
  );
}

export function encodeValue(scope: Scope, key: string, value: unknown): Eventually<string> {
  const { fleet } = scope;
  const [prefix] = Object.keys(fleet.board)
    .filter((candidate) => key.startsWith(candidate))
    .sort((one, other) => other.length - one.length);
  const subject = `The value for the board key "${key}"`;
  const checked = check(
    scope,
    [prefix === undefined ? undefined : fleet.board[prefix]],
    value,
    "invalid_value",
    subject,
  );
  return andThen(checked, (parsed) => {
    const json = encodePayload(parsed, subject, fleet.limits);
    if (json === undefined) throw new PurserError("not_json", `${subject} is undefined. Write null for "nothing".`);
    return json;
  });
}

export function unlock({ execution }: Scope, held: number, renew = false): Promise<boolean> {
  return execution.ask({ label: renew ? "board renew" : "board release", request: { kind: "unlock", held, renew } });
}

export function read({ execution }: Scope, key: string): Promise<Read> {
  return execution.ask({ label: `board get ${key}`, request: { kind: "read", key } });
}

/** One batch of the entries after that version. */
export function readPage(
  { execution }: Scope,
  key: string,
  after: number,
): Promise<{ entries: BoardEntry[]; newest: number }> {
  return execution.ask({ label: `board history ${key}`, request: { kind: "history", key, after } });
}
