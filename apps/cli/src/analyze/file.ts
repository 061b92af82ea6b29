import { readSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import type { LogLine } from "@purser/analysis";
import { quoteNumbers } from "@purser/core/numbers";
import { NEWLINE, rawLines } from "../raw-lines.js";

const MAX_LINE_BYTES = 16 * 1024 * 1024;
const CHUNK_BYTES = 64 * 1024;
const decoder = new TextDecoder("utf-8", { fatal: true });

function parseLine(bytes: Buffer, line: number, place: number): LogLine | undefined {
  try {
    const text = decoder.decode(bytes).trim();
    return text === "" ? undefined : { line, place, value: JSON.parse(quoteNumbers(text)) };
  } catch (error) {
    // The parser's own message would quote the line, which may hold a prompt.
    const isText = error instanceof SyntaxError && !bytes.includes(0);
    const problem = isText
      ? "is not JSON; put one whole JSON value on each line"
      : "is not UTF-8; save the file as UTF-8";
    return { line, problem };
  }
}

/** A stream would close the file when its reader stops early. */
async function* chunksOf(file: FileHandle): AsyncGenerator<Buffer> {
  for (let position = 0; ; ) {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** Blank lines are skipped, but counted, so that a number is the one that an editor shows. */
export async function* logLines(file: FileHandle): AsyncGenerator<LogLine> {
  let line = 0;
  for await (const { bytes, offset } of rawLines(chunksOf(file), MAX_LINE_BYTES)) {
    line++;
    const parsed = bytes
      ? parseLine(bytes, line, offset)
      : { line, problem: "is over 16 MiB; put large content in an artifact, and log its ref" };
    if (parsed) yield parsed;
  }
}

/** The value of the line that begins at this byte. */
export function valueAt(file: FileHandle, offset: number): unknown {
  for (let size = 2_048; size <= 2 * MAX_LINE_BYTES; size *= 4) {
    const buffer = Buffer.allocUnsafe(size);
    const bytes = buffer.subarray(0, readSync(file.fd, buffer, 0, size, offset));
    const end = bytes.indexOf(NEWLINE);
    if (end < 0 && bytes.length === size) continue;
    const parsed = parseLine(end < 0 ? bytes : bytes.subarray(0, end), 0, offset);
    return parsed && "value" in parsed ? parsed.value : undefined;
  }
  return undefined;
}
