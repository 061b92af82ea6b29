// The program that owns a folder's private Redis, and runs with that folder as its argument.
// Every command that uses the server keeps a connection to it, the first on descriptor 3. The kernel closes that
// connection however the command ends, so the count is always right. At zero the server is shut down.
import { createServer, Socket } from "node:net";
import { messageOf, PurserError } from "@purser/core/errors";
import { startDurableRedis } from "./durable.js";
import { takeLock } from "./lock.js";
import type { RunningRedis } from "./process.js";

/** Sent as lines of JSON. A connection that closes before `ready` or `failed` should look for a keeper again. */
export type KeeperMessage =
  { kind: "notice"; text: string } | { kind: "ready"; url: string } | { kind: "failed"; code: string; message: string };

const users = new Set<Socket>();
const said: string[] = [];
let closing = false;

function announce(message: KeeperMessage): void {
  const line = `${JSON.stringify(message)}\n`;
  said.push(line);
  for (const user of users) user.write(line);
}

function admit(user: Socket): void {
  user.on("error", () => {});
  // A latecomer hears nothing until we exit, by when the files are free for the next server.
  if (closing) return;
  users.add(user);
  user.once("end", () => dismiss(user)).once("close", () => dismiss(user));
  user.resume().write(said.join(""));
}

async function dismiss(user: Socket): Promise<void> {
  if (!users.delete(user)) return;
  if (users.size > 0) {
    user.destroy();
    return;
  }
  // The last user's connection stays open until we exit, which tells it that the server has gone.
  closing = true;
  await (await started)?.stop();
  process.exit();
}

async function start(dir: string): Promise<RunningRedis | undefined> {
  try {
    process.chdir(dir);
    const unlock = await takeLock(createServer({ allowHalfOpen: true }, admit));
    if (!unlock) process.exit();
    process.once("exit", unlock);
    const redis = await startDurableRedis(dir, (text) => announce({ kind: "notice", text }));
    // After a crash of the server, make way for a keeper that will start another.
    void redis.exited.then(() => process.exit());
    announce({ kind: "ready", url: redis.url });
    return redis;
  } catch (error) {
    const code = error instanceof PurserError ? error.code : "redis_start_failed";
    announce({ kind: "failed", code, message: messageOf(error) });
    return undefined;
  }
}

admit(new Socket({ fd: 3, allowHalfOpen: true }));
const started = start(process.argv[2] ?? "");
