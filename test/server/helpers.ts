import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { socketPathOf } from "@purser/store/connection/socket-url";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";

export function tempFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "purser-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A connection that never reconnects. `gone` resolves when the server closes it. */
export async function open(url: string): Promise<{ redis: Redis; pid: number; gone: Promise<unknown> }> {
  const path = socketPathOf(url);
  if (path === undefined) throw new Error(`Expected a socket URL, not ${url}`);
  const redis = new Redis({ path, retryStrategy: () => null }).on("error", () => {});
  onTestFinished(() => redis.disconnect());
  const gone = new Promise((resolve) => redis.once("end", resolve));
  return { redis, gone, pid: Number(/process_id:(\d+)/.exec(await redis.info("server"))?.[1]) };
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Evaluates `call` in a process that leads its own group, as a shell's job does. It lives until its input ends. */
export async function startCommand(call: string, env = {}): Promise<{ child: ChildProcess; pid: number; url: string }> {
  const code = `
    import { usePrivateRedis } from "@purser/redis-server/private";
    import { startThrowawayRedis } from "@purser/redis-server/throwaway";
    console.log((await ${call}).url);
    process.stdin.resume();`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", code], {
    detached: true,
    env: { ...process.env, ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [url] = await once(createInterface({ input: child.stdout }), "line");
  return { child, pid: Number(child.pid), url };
}
