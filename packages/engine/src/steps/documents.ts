import {
  applyChanges,
  type DocumentEdit,
  type DocumentOptions,
  type DocumentText,
  type EditResult,
  encodePayload,
  messageOf,
  PurserError,
  parse,
  type SharedDocument,
} from "@purser/core";
import { z } from "zod";
import { Copy } from "../documents/copy.js";
import { type Editor, loadEditor } from "../documents/load.js";
import type { Scope } from "../runtime/scope.js";
import { allHandled, shorten } from "../runtime/step.js";
import { checkKey, encodeValue, type Read, read, readPage, unlock } from "./board-keys.js";
import { readCheck } from "./contracts.js";

const wholeText = z
  .string()
  .refine((text) => text.isWellFormed(), "has half of a character (a lone surrogate); do not cut an emoji in two");
const EDITS = z.array(z.strictObject({ find: wholeText, replace: wholeText }));
const EDIT_OPTIONS = z.strictObject({ baseVersion: z.int().nonnegative().optional() });
const OPTIONS = z.strictObject({
  check: z.custom<DocumentOptions["check"]>((given) => typeof given === "function", "expected a function").optional(),
});

interface Opened extends DocumentOptions {
  scope: Scope;
  key: string;
  copy: Copy;
}

async function readText({ scope, key, copy }: Opened): Promise<DocumentText> {
  checkKey(scope, key, "read");
  const { kind = "document", entry } = await read(scope, key);
  if (kind !== "document") {
    throw new PurserError(
      "wrong_entry_kind",
      `The board key "${key}" is a ${kind}, not a document. Read it with board.get, or use another key.`,
    );
  }
  const version = entry?.version ?? 0;
  return { text: await copy.show(version), version };
}

/** Why the merged text may not be stored, if its check says so. The fleet's schema and limits throw instead. */
async function objectionTo(text: string, overlapped: boolean, opened: Opened): Promise<string | undefined> {
  const { scope, key, check } = opened;
  await encodeValue(scope, key, text);
  if (!check) return undefined;
  const { ok, reason } = readCheck(key, await check(text, { overlapped }));
  return ok ? undefined : reason || "The check gave no reason.";
}

/** Edits take turns by the key's lock, so what is merged and checked here is exactly what is stored. */
async function edit(opened: Opened, given: unknown, options: unknown = {}): Promise<EditResult> {
  const { scope, key, copy } = opened;
  const { execution, fleet } = scope;
  checkKey(scope, key, "write");
  const subject = `The edit of the document "${key}"`;
  const edits: DocumentEdit[] = parse(EDITS, given, "invalid_option", subject);
  const asked = encodePayload(edits, subject, fleet.limits) as string;
  const { baseVersion = copy.given } = parse(EDIT_OPTIONS, options, "invalid_option", "An option of edit");

  const held = execution.nextStep;
  const { entry, locate, merge } = await execution.ask<Read & Editor>({
    label: `board edit ${key}`,
    request: { kind: "lock", key, as: "document" },
    // Loaded with the outcome, as an import that the handler awaited would let later outcomes overtake this one.
    load: async (granted) => ({ ...(granted as Read), ...(await loadEditor()) }),
  });
  const newest = entry?.version ?? 0;
  const base = baseVersion ?? newest;
  const write = (fields: { value: string; reason?: string }): Promise<unknown> =>
    execution.ask({
      label: `board write ${key}`,
      fingerprint: [edits, "document", fields.reason === undefined],
      request: { kind: "write", key, as: "document", expectedVersion: base, unlock: held, ...fields },
    });
  const keep = (reason: string): Promise<unknown> => write({ value: asked, reason: JSON.stringify(shorten(reason)) });

  let isHeld = true;
  try {
    if (base > newest) {
      throw new PurserError(
        "invalid_option",
        `The document "${key}" is at version ${newest}, so baseVersion cannot be ${base}. Give a version that you read.`,
      );
    }
    await copy.reach(newest);
    const [old, current] = [copy.textAt(base), copy.textAt(newest)];
    const wanted = locate(edits, old, `version ${base} of the document "${key}"`);
    const { changes, overlapped } = merge(old, wanted, copy.between(base, newest), current);
    const text = applyChanges(current, changes);
    const unchanged = { text: current, version: newest, overlapped };
    if (text === current) return shown(copy, { ok: true, ...unchanged });

    const reason = await objectionTo(text, overlapped, opened).catch(async (error) => {
      await keep(messageOf(error));
      throw error;
    });
    if (reason !== undefined) {
      await keep(reason);
      return shown(copy, { ok: false, reason, ...unchanged });
    }
    await write({ value: JSON.stringify(changes) });
    isHeld = false;
    return shown(copy, { ok: true, text, version: newest + 1, overlapped });
  } finally {
    if (isHeld) await unlock(scope, held);
  }
}

function shown(copy: Copy, result: EditResult): EditResult {
  copy.given = result.version;
  return result;
}

/** One instance's documents. */
export class Documents {
  private readonly copies = new Map<string, Copy>();

  constructor(private readonly scope: Scope) {}

  copyOf(key: string): Copy {
    const copy = this.copies.get(key) ?? new Copy(async (after) => (await readPage(this.scope, key, after)).entries);
    this.copies.set(key, copy);
    return copy;
  }

  open(key: string, options: unknown = {}): SharedDocument {
    const { check } = parse(OPTIONS, options, "invalid_option", "An option of board.document");
    const opened = { scope: this.scope, key, copy: this.copyOf(key), check };
    return allHandled({ read: readText.bind(undefined, opened), edit: edit.bind(undefined, opened) });
  }
}
