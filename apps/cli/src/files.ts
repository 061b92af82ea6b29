import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { type File, type Limits, PurserError } from "@purser/core";
import { readAtMost, whyUnread } from "./input.js";
import { mediaTypeOf } from "./media-type.js";

/** The client's limit, which it would apply only once the fleet had started. */
const MAX_FILES = 100;

export async function readFile(path: string, limitBytes: number, subject = `--file "${path}"`): Promise<File> {
  const refusal = (problem: string): PurserError => new PurserError("invalid_input", `${subject} ${problem}`);
  const data = await readAtMost(createReadStream(path), limitBytes).catch((error) => {
    throw refusal(`${whyUnread(error)}. Give the path of one file.`);
  });
  if (!data) throw refusal(`is over the limit of ${limitBytes} bytes. Shrink it, or raise limits.artifactBytes.`);
  if (data.length === 0) throw refusal("is empty. Check the path, or leave it out.");
  const mediaType = mediaTypeOf(path, data);
  if (mediaType) return { data, mediaType, filename: basename(path) };
  throw refusal(
    "is of no known type, and is not UTF-8 text. Give it the extension of its type, or .bin for bare bytes.",
  );
}

/** The files that `--file` names. */
export async function readFiles(paths: string[] | undefined, { artifactBytes }: Limits): Promise<File[]> {
  if (paths && paths.length > MAX_FILES)
    throw new PurserError("invalid_option", `--file was given ${paths.length} times. Give at most ${MAX_FILES} files.`);
  const files: File[] = [];
  for (const path of paths ?? []) files.push(await readFile(path, artifactBytes));
  return files;
}
