import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

// A socket address holds 104 bytes on macOS and 108 on Linux. This leaves room for the names that we add.
const MAX_FOLDER_BYTES = 75;

function fits(folder: string): boolean {
  return Buffer.byteLength(folder) <= MAX_FOLDER_BYTES;
}

/** Makes a folder that only this user can enter, with a path short enough for sockets. */
export function makeSocketFolder(): string {
  const parent = fits(resolve(tmpdir(), "purser-XXXXXX/dir")) ? tmpdir() : "/tmp";
  return mkdtempSync(resolve(parent, "purser-"));
}

/** A path to `folder` that is short enough for sockets: its own, or else a link that lasts until `remove`. */
export function shortPathTo(folder: string): { path: string; remove(): void } {
  if (fits(folder)) return { path: folder, remove() {} };
  const parent = makeSocketFolder();
  const path = join(parent, "dir");
  symlinkSync(folder, path);
  return { path, remove: () => rmSync(parent, { recursive: true, force: true }) };
}
