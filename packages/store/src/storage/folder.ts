import { mkdir, open, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Objects, unreachable } from "./objects.js";

async function sync(folder: string): Promise<void> {
  const handle = await open(folder, "r");
  await handle.sync().finally(() => handle.close());
}

/** Objects as files under `root`, which is a full path. Other users get no rights to them. */
export function folderObjects(root: string): Objects {
  function fail(error: NodeJS.ErrnoException): never {
    throw unreachable(root, error.code ?? error.message);
  }

  // Nothing points to a file until this has resolved, so a part of one is never read.
  async function write(path: string, bytes: Uint8Array): Promise<void> {
    const firstMade = await mkdir(dirname(path), { recursive: true, mode: 0o770 });
    await writeFile(path, bytes, { flush: true, mode: 0o660 });
    for (let made = path; made.length >= (firstMade ?? path).length; made = dirname(made)) await sync(dirname(made));
  }

  async function remove(path: string): Promise<void> {
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
    await sync(dirname(path)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
  }

  return {
    put: (name, bytes) => write(join(root, name), bytes).catch(fail),
    get: (name) => readFile(join(root, name)).catch((error) => (error.code === "ENOENT" ? undefined : fail(error))),
    deleteFolder: (folder) => remove(join(root, folder)).catch(fail),
  };
}
