import { z } from "zod";
import { parse } from "../values/validate.js";
import type { FilePart } from "./messages.js";

export interface File {
  /** Bytes, or those bytes in base64. */
  data: Uint8Array | string;
  /** Such as `image/png` or `application/pdf`. */
  mediaType: string;
  filename?: string;
}

const fileSchema = z.strictObject({
  type: z.literal("file").optional(),
  data: z.instanceof(Uint8Array).or(
    z.string().regex(/^[\w+/\s-]*(=[=\s]*)?$/, {
      error: "expected bytes, or base64 with no `data:` before it; for text, use Buffer.from(text)",
    }),
  ),
  mediaType: z.string().regex(/^[\w.+-]+\/[\w.+-]+\s*(;.*)?$/, { error: 'expected a media type, such as "image/png"' }),
  filename: z.string().max(1_024).optional(),
});

/** A file that a model sees as one, wherever it stands in a tool's result or an agent's input. It is plain JSON. */
export function file(given: File): FilePart {
  const { data, mediaType, filename } = parse(fileSchema, given, "invalid_input", "The file");
  return {
    type: "file",
    mediaType: mediaType.replace(/\s*;.*/, "").toLowerCase(),
    data: (typeof data === "string" ? Buffer.from(data, "base64") : Buffer.from(data)).toString("base64"),
    ...(filename && { filename }),
  };
}

export function isFile(value: unknown): value is FilePart {
  const { type, mediaType, data } = value as Partial<FilePart>;
  if (type !== "file" || typeof mediaType !== "string" || typeof data !== "string") return false;
  return data.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(data);
}

/** Deeper than any payload may be. What lies below is left for the payload's own check, so a circle ends here too. */
const MAX_DEPTH = 1_001;

/** Replaces the objects in a JSON value that `matches` picks. What holds none of them is given back, not copied. */
export function replaceIn<Value, Found>(
  value: Value,
  matches: (item: unknown) => item is Found,
  replace: (found: Found) => unknown,
): Value {
  const above = new Set<unknown>();
  function visit(item: unknown): unknown {
    if (typeof item !== "object" || item === null || ArrayBuffer.isView(item)) return item;
    if (matches(item)) return replace(item);
    if (above.has(item) || above.size > MAX_DEPTH) return item;
    above.add(item);
    let copy: object | undefined;
    for (const [key, child] of Object.entries(item)) {
      const replaced = visit(child);
      if (Object.is(replaced, child)) continue;
      copy ??= Array.isArray(item) ? [...item] : { ...item };
      Object.defineProperty(copy, key, { value: replaced });
    }
    above.delete(item);
    return copy ?? item;
  }
  return visit(value) as Value;
}

/** Takes the files out of a value, and leaves a numbered mention in the place of each. */
export function splitFiles(value: unknown): { rest: unknown; files: FilePart[] } {
  const files: FilePart[] = [];
  const rest = replaceIn(value, isFile, (found) => {
    const { type: _, data: __, ...described } = found;
    return { attachedFile: files.push(found), ...described };
  });
  return { rest, files };
}
