import type { FileHandle } from "node:fs/promises";
import { formatOf, type LogFormat, type LogLine } from "@purser/analysis";
import { PurserError } from "@purser/core";
import { quoteNumbers } from "@purser/core/numbers";
import { logLines, valueAt } from "./file.js";

const MAX_DOCUMENT_MIB = 128;
const MAX_SAMPLED_LINES = 100;

export interface OpenLog {
  /** Absent if its first lines do not show it. */
  format?: LogFormat;
  lines: AsyncIterable<LogLine>;
  recall(place: number): unknown;
}

async function textOf(file: FileHandle, bytes: number): Promise<string> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(bytes), 0, bytes, 0);
  // With `stream`, a character that the end cuts in two is no error.
  return new TextDecoder("utf-8", { fatal: true }).decode(buffer.subarray(0, bytesRead), { stream: true });
}

/** The values of a file that is one JSON document. A list is one value only if it is a chat. */
async function documentIn(file: FileHandle): Promise<unknown[] | undefined> {
  const { size } = await file.stat();
  let problem = `is one JSON document of over ${MAX_DOCUMENT_MIB} MiB. Put each run or envelope on a line of its own`;
  try {
    if (size <= MAX_DOCUMENT_MIB * 2 ** 20) {
      const value: unknown = JSON.parse(quoteNumbers(await textOf(file, size)));
      return Array.isArray(value) && formatOf(value) !== "chat" ? value : [value];
    }
  } catch (error) {
    // The parser's own message would quote the log, which may hold a prompt.
    problem =
      error instanceof SyntaxError
        ? "begins as one JSON document, but is not valid JSON. Check that it is whole, or put one value on each line"
        : "is not UTF-8. Save it as UTF-8";
  }
  // Otherwise it is taken for lines, of which the first is broken.
  const opening = await textOf(file, 64).catch(() => "");
  if (/^\s*[[{][ \t]*\r?\n/.test(opening)) throw new PurserError("invalid_input", `The log ${problem}.`);
  return undefined;
}

/** Tells lines of JSON from one document, and finds the format. */
export async function openLog(file: FileHandle): Promise<OpenLog> {
  let [format, sampled, mayBeDocument]: [LogFormat | undefined, number, boolean] = [undefined, 0, false];
  for await (const line of logLines(file)) {
    if ("value" in line) format ??= formatOf(line.value);
    if (sampled++ === 0) mayBeDocument = "problem" in line || (Array.isArray(line.value) && !format);
    if (format || sampled === MAX_SAMPLED_LINES) break;
  }
  const values = mayBeDocument ? await documentIn(file) : undefined;
  if (!values) return { format, lines: logLines(file), recall: (place) => valueAt(file, place) };
  async function* items(all: unknown[]): AsyncGenerator<LogLine> {
    for (const [place, value] of all.entries()) yield { line: place + 1, place, value };
  }
  return {
    format: values.slice(0, MAX_SAMPLED_LINES).map(formatOf).find(Boolean),
    lines: items(values),
    recall: (place) => values[place],
  };
}
