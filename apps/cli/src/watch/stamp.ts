import fs from "node:fs";

// Taken now, as a watched worker replaces them with functions that call `stampOf`.
const { readdirSync, statSync } = fs;

export const MISSING = "missing";
/** What editors keep beside a file: swap files, backups, and the drafts of an atomic save. */
const SCRATCH = /^[.#]|~$|\.tmp$|___jb_\w+___$|^4913$/;

/** Changes when the file is saved, whether in place or by a rename over it. A folder's changes with the names in it. */
export function stampOf(path: string): string {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    if (!stats) return MISSING;
    if (stats.isDirectory())
      return `/${readdirSync(path)
        .filter((name) => !SCRATCH.test(name))
        .join("/")}`;
    return stats.isFile() ? [stats.ino, stats.size, stats.mtimeNs, stats.mode].join(" ") : "special";
  } catch {
    return MISSING;
  }
}
