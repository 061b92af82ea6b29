import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { messageOf, PurserError } from "@purser/core";
import { listExpired, purge } from "@purser/store/fleet/upkeep";
import { readRun } from "@purser/store/run/runs";
import { isUnopenable } from "@purser/store/sealing/errors";
import type { Shard } from "@purser/store/shard";
import type { Store } from "@purser/store/store";
import { exportRun, syncToDisk } from "./export.js";

const DRAFTS = ".partial";

/** Throws unless runs can be written to the folder, and clears what a crash left there. Gives its full path. */
export async function prepareArchive(given: string): Promise<string> {
  // It is more likely an unset variable than a wish to delete runs unarchived.
  if (given === "")
    throw new PurserError("invalid_option", "The archive's name is empty. Name a folder, or leave it out.");
  const dir = resolve(given);
  try {
    await mkdir(join(dir, DRAFTS), { recursive: true });
    const probe = join(dir, `.probe-${randomUUID()}`);
    await writeFile(probe, "probe", { flush: true }).finally(() => rm(probe, { force: true }));
    await syncToDisk(dirname(dir));
    for (const name of await readdir(join(dir, DRAFTS))) await discard(join(dir, DRAFTS), name);
    return dir;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new PurserError(
      "invalid_option",
      `Cannot write to the archive "${given}" (${code}). Name a writable folder.`,
    );
  }
}

/** The draft may be a live supervisor's. Moved first, it cannot be published with a file missing; its owner tries again. */
async function discard(drafts: string, name: string): Promise<void> {
  const doomed = join(drafts, randomUUID());
  await rename(join(drafts, name), doomed).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
  });
  await rm(doomed, { recursive: true, force: true, maxRetries: 3 });
}

function holdsWholeRun(folder: string, envelopes: number): Promise<boolean> {
  return readFile(join(folder, "meta.json"), "utf8")
    .then(JSON.parse)
    .then((meta) => meta.status.state === "ended" && meta.envelopes >= envelopes)
    .catch(() => false);
}

async function archiveRun(store: Store, dir: string, id: string): Promise<void> {
  const { seq } = await readRun(store, id);
  // Nothing is ever replaced, so an export made while the run was live keeps its name, and the whole run takes the next.
  for (let copy = 1; ; copy++) {
    const folder = join(dir, copy === 1 ? id : `${id}.${copy}`);
    try {
      return void (await exportRun(store, id, folder, join(dir, DRAFTS, `${id}-`)));
    } catch (error) {
      if (!["ENOTEMPTY", "EEXIST"].includes(String((error as NodeJS.ErrnoException).code))) throw error;
    }
    // Whoever wrote it may have died between the rename and the sync.
    if (await holdsWholeRun(folder, seq)) return syncToDisk(dir);
  }
}

/** Archives one batch of the runs that are past retention, and deletes those that are on disk. True if there may be more. */
export async function archiveAndPurge(store: Store, shard: Shard, dir: string): Promise<boolean> {
  const [archived, putOff]: [string[], string[]] = [[], []];
  for (const id of await listExpired(shard)) {
    try {
      await archiveRun(store, dir, id);
    } catch (error) {
      // A key or a backup may yet open it.
      if (isUnopenable(error)) {
        store.report(`The run ${id} cannot be archived, so it is kept, and tried again in an hour. ${error.message}`);
        putOff.push(id);
        continue;
      }
      const { code } = error as NodeJS.ErrnoException;
      // An unknown run is one whose deletion has begun, which happens only after it is archived.
      // A damaged run that Redis cannot give out must not keep all the others in it for ever.
      if (code === "redis_error" || code === "storage_damaged")
        store.report(`The run ${id} is damaged, and is deleted with no archive: ${messageOf(error)}`);
      else if (code !== "unknown_run") {
        await purge(shard, archived, putOff);
        if (error instanceof PurserError) throw error;
        const message = `Cannot archive run ${id} in "${dir}" (${code}). Expired runs stay in Redis until that folder can be written.`;
        throw new PurserError("archive_failed", message);
      }
    }
    archived.push(id);
  }
  return purge(shard, archived, putOff);
}
