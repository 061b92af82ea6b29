// A lock that a crash cannot leave held. Its owner listens on a socket inside the folder `lock`.
// A rename onto a folder succeeds only while that is empty, which picks one owner. No socket name is used twice,
// so removing a dead owner's socket can never remove a live one's.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import { join } from "node:path";

function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** A connection to the socket at `path`, or `undefined` if nothing listens there. */
export async function tryConnect(path: string): Promise<Socket | undefined> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    if (hasCode(error, "ENOENT", "ECONNREFUSED", "ECONNRESET", "ENOTSOCK")) return undefined;
    throw error;
  }
}

/** Makes `server` the owner of the working directory's lock. Gives the way to unlock, or `undefined` if it is taken. */
export async function takeLock(server: Server): Promise<(() => void) | undefined> {
  const id = randomBytes(6).toString("hex");
  const claim = `claim-${id}`;
  mkdirSync(claim);
  try {
    // Listen first: a socket in `lock` that refuses a connection is taken for dead.
    await once(server.listen(join(claim, id)), "listening");
    renameSync(claim, "lock");
    return () => rmSync(join("lock", id), { force: true });
  } catch (error) {
    rmSync(claim, { recursive: true, force: true });
    if (hasCode(error, "ENOTEMPTY", "EEXIST")) return undefined;
    throw error;
  }
}

/** A connection to the owner of the lock in `dir`. If the owner has died, this frees the lock. */
export async function connectToOwner(dir: string): Promise<Socket | undefined> {
  const lock = join(dir, "lock");
  mkdirSync(lock, { recursive: true });
  for (const name of readdirSync(lock)) {
    const socket = await tryConnect(join(lock, name));
    if (socket) return socket;
    rmSync(join(lock, name), { force: true });
  }
  return undefined;
}
