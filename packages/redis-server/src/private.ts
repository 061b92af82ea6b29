import { spawn } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { messageOf, PurserError } from "@purser/core";
import type { KeeperMessage } from "./keeper.js";
import { connectToOwner } from "./lock.js";
import { shortPathTo } from "./socket-path.js";

export interface PrivateRedisOptions {
  /** The folder for the data and the socket, such as `.purser`. It is created if need be, and closed to others. */
  dir: string;
  /** Hears of anything that will make the start slow. */
  onNotice?: (notice: string) => void;
}

export interface PrivateRedis {
  url: string;
  /** Lets go, as the end of this process also does. For the last user, it resolves once the server has gone. */
  release(): Promise<void>;
}

// An attempt fails only by losing a race to start, or by meeting a keeper that is shutting down.
const MAX_ATTEMPTS = 20;
const KEEPER = fileURLToPath(new URL("./keeper.js", import.meta.url));

function prepareFolder(dir: string): string {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  chmodSync(dir, 0o700);
  if (!existsSync(join(dir, ".gitignore"))) writeFileSync(join(dir, ".gitignore"), "*\n");
  return realpathSync(dir);
}

function spawnKeeper(dir: string): Socket {
  // Detached, it is out of reach of Ctrl-C on this terminal, which must not stop the server under other commands.
  const keeper = spawn(process.execPath, [KEEPER, dir], {
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "pipe"],
  });
  keeper.on("error", () => {}).unref();
  return keeper.stdio[3] as Socket;
}

async function reachKeeper(dir: string): Promise<Socket> {
  const short = shortPathTo(dir);
  try {
    return (await connectToOwner(short.path)) ?? spawnKeeper(dir);
  } finally {
    short.remove();
  }
}

/** Waits for the keeper's answer; `undefined` if it leaves without one. */
async function awaitServer(keeper: Socket, onNotice?: (notice: string) => void): Promise<PrivateRedis | undefined> {
  const closed = new Promise<void>((resolve) => keeper.on("error", () => {}).once("close", () => resolve()));
  const release = (): Promise<void> => {
    keeper.ref().end();
    return closed;
  };
  const answer = await new Promise<Exclude<KeeperMessage, { kind: "notice" }> | undefined>((resolve) => {
    const lines = createInterface({ input: keeper }).on("error", () => {});
    lines.on("line", (line: string) => {
      const message: KeeperMessage = JSON.parse(line);
      if (message.kind === "notice") onNotice?.(message.text);
      else resolve(message);
    });
    void closed.then(() => resolve(undefined));
  });

  if (answer === undefined) return undefined;
  if (answer.kind === "failed") {
    await release();
    throw new PurserError(answer.code, answer.message);
  }
  keeper.unref();
  return { url: answer.url, release };
}

function unusable(dir: string, problem: string, cause?: unknown): PurserError {
  const remedy = "Work in a folder that you can write to, on a local disk, or set REDIS_URL.";
  return new PurserError("redis_start_failed", `Cannot run Redis in ${dir}: ${problem}. ${remedy}`, { cause });
}

/** Joins the Redis that lives in `dir`, and starts it if no other command has. */
export async function usePrivateRedis({ dir, onNotice }: PrivateRedisOptions): Promise<PrivateRedis> {
  if (process.platform === "win32") {
    throw new PurserError("redis_missing", "A private Redis needs Unix sockets. Run Purser in WSL, or set REDIS_URL.");
  }
  try {
    const folder = prepareFolder(dir);
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const redis = await awaitServer(await reachKeeper(folder), onNotice);
      if (redis) return redis;
    }
  } catch (error) {
    throw error instanceof PurserError ? error : unusable(dir, messageOf(error), error);
  }
  throw unusable(dir, `the process that looks after it ended early ${MAX_ATTEMPTS} times`);
}
