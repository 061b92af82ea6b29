import {
  type Board,
  type BoardEntry,
  type BoardKind,
  type BoardLease,
  durationSchema,
  PurserError,
  parse,
  type SetResult,
} from "@purser/core";
import { z } from "zod";
import type { Scope } from "../runtime/scope.js";
import { allHandled, handled } from "../runtime/step.js";
import { checkKey, encodeValue, type Read, read, readPage, unlock } from "./board-keys.js";
import { Documents } from "./documents.js";

const DEFAULT_LEASE_MS = 60_000;
/** Updaters take turns, so only a plain `set` can get in between an update's read and its write. */
const UPDATE_ATTEMPTS = 10;

const version = z.int({ error: "expected a version: 0 for absent, or that of the entry you read" }).nonnegative();
const timeoutMs = durationSchema.optional();
const OPTIONS = {
  set: z.strictObject({ expectedVersion: version }),
  history: z.strictObject({ afterVersion: version.default(0) }),
  watch: z.strictObject({ afterVersion: version.optional(), timeoutMs }),
  lease: z.strictObject({ ttlMs: durationSchema.default(DEFAULT_LEASE_MS), timeoutMs }),
};

function optionsOf<Name extends keyof typeof OPTIONS>(
  name: Name,
  given: unknown = {},
): z.output<(typeof OPTIONS)[Name]> {
  return parse<unknown>(OPTIONS[name], given, "invalid_option", `An option of board.${name}`) as never;
}

async function write(
  scope: Scope,
  key: string,
  given: unknown,
  how: { as: BoardKind; expectedVersion?: number; unlock?: number },
): Promise<[SetResult, stored: string]> {
  checkKey(scope, key, "write");
  const encoded = encodeValue(scope, key, given);
  const request = { kind: "write", key, value: encoded instanceof Promise ? await encoded : encoded, ...how } as const;
  return [
    await scope.execution.ask({ label: `board write ${key}`, fingerprint: [given, how.as], request }),
    request.value,
  ];
}

async function history(scope: Scope, key: string, afterVersion: number, upTo?: number): Promise<BoardEntry[]> {
  const all: BoardEntry[] = [];
  for (let last = upTo; afterVersion + all.length < (last ?? Number.POSITIVE_INFINITY); ) {
    const page = await readPage(scope, key, afterVersion + all.length);
    all.push(...page.entries);
    last ??= page.newest;
  }
  return upTo === undefined ? all : all.slice(0, upTo - afterVersion);
}

/** What an instance has read of each add-only key. It asks only for the rest, so its journal holds each value once. */
type Appended = Map<string, unknown[]>;

async function entryOf(
  scope: Scope,
  { appended, documents }: { appended: Appended; documents: Documents },
  key: string,
  { kind, entry }: Read,
): Promise<BoardEntry | undefined> {
  if (kind === "document" && entry) return { ...entry, value: await documents.copyOf(key).show(entry.version) };
  if (kind !== "hypothesis" || !entry) return entry;
  const values = appended.get(key) ?? [];
  appended.set(key, values);
  for (const { version, value } of await history(scope, key, values.length, entry.version)) values[version - 1] = value;
  return { ...entry, value: structuredClone(values.slice(0, entry.version)) };
}

async function update(
  scope: Scope,
  key: string,
  fn: (value: unknown) => unknown,
): Promise<{ value: unknown; version: number }> {
  checkKey(scope, key, "write");
  const held = scope.execution.nextStep;
  let { entry } = await scope.execution.ask<Read>({ label: `board update ${key}`, request: { kind: "lock", key } });
  try {
    for (let attempt = 0; attempt < UPDATE_ATTEMPTS; attempt++) {
      const value = fn(entry?.value);
      const [written, stored] = await write(scope, key, value, {
        as: "fact",
        expectedVersion: entry?.version ?? 0,
        unlock: held,
      });
      if (written.ok) return { value: JSON.parse(stored), version: written.version };
      entry = written.current;
    }
    throw new PurserError(
      "board_contention",
      `The board key "${key}" was changed by board.set during each of ${UPDATE_ATTEMPTS} tries to update it. Use board.update for all its writes.`,
    );
  } catch (error) {
    await unlock(scope, held);
    throw error;
  }
}

async function lease(scope: Scope, key: string, options: unknown): Promise<BoardLease> {
  checkKey(scope, key, "write");
  const held = scope.execution.nextStep;
  const request = { kind: "lock", key, ...optionsOf("lease", options) } as const;
  const granted = await scope.execution.ask<Pick<BoardLease, "fence" | "expiresAt">>({
    label: `board lease ${key}`,
    request,
  });
  return { ...granted, renew: () => handled(unlock(scope, held, true)), release: () => handled(unlock(scope, held)) };
}

export function createBoard(scope: Scope): Board {
  const { execution } = scope;
  const known = { appended: new Map() as Appended, documents: new Documents(scope) };
  const add = (as: BoardKind) => async (key: string, value: unknown) => ({
    version: (await write(scope, key, value, { as }))[0].version,
  });
  const board = {
    async get(key: string) {
      checkKey(scope, key, "read");
      return entryOf(scope, known, key, await read(scope, key));
    },
    async watch(key: string, options: unknown) {
      checkKey(scope, key, "read");
      const request = { kind: "watch", key, ...optionsOf("watch", options) } as const;
      return entryOf(scope, known, key, await execution.ask({ label: `board watch ${key}`, request }));
    },
    async history(key: string, options: unknown) {
      checkKey(scope, key, "read");
      return history(scope, key, optionsOf("history", options).afterVersion);
    },
    set: async (key: string, value: unknown, options: unknown) =>
      (await write(scope, key, value, { as: "fact", ...optionsOf("set", options) }))[0],
    update: update.bind(undefined, scope),
    lease: lease.bind(undefined, scope),
    append: add("hypothesis"),
    report: add("progress"),
  };
  // The types of values are the caller's word; the fleet's schemas check them as they are written.
  return { ...allHandled(board), document: (key, options) => known.documents.open(key, options) } as Board;
}
