import { PurserError } from "@purser/core";

/** A place that keeps bytes by name. A name is a path with slashes. */
export interface Objects {
  /** Resolves once a crash or a power cut cannot lose it. */
  put(name: string, bytes: Uint8Array): Promise<void>;
  get(name: string): Promise<Buffer | undefined>;
  /** Deletes every object whose name begins with this and a slash. */
  deleteFolder(folder: string): Promise<void>;
}

export function badSetting(problem: string): PurserError {
  return new PurserError("invalid_option", `PURSER_STORAGE ${problem}.`);
}

export function unreachable(location: string, reason: string): PurserError {
  return new PurserError(
    "storage_unreachable",
    `The storage "${location}" cannot be used (${reason}). Check that it is up, and that this process may read and write there.`,
  );
}
