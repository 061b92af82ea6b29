import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findLocalServer } from "@purser/redis-server/find";
import { type PrivateRedis, usePrivateRedis } from "@purser/redis-server/private";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { socketPathOf, socketUrl } from "@purser/store/connection/socket-url";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { isRunning, open, startCommand, tempFolder } from "./helpers.js";

async function use(dir: string): Promise<PrivateRedis & Awaited<ReturnType<typeof open>>> {
  const server = await usePrivateRedis({ dir });
  onTestFinished(server.release);
  return { ...server, ...(await open(server.url)) };
}

const commandIn = (dir: string) => startCommand(`usePrivateRedis(${JSON.stringify({ dir })})`);
const parentOf = (pid: number) => Number(execFileSync("ps", ["-o", "ppid=", "-p", String(pid)]));

afterEach(() => void vi.unstubAllEnvs());

test("with no server and no Docker, the error gives the install command", async () => {
  vi.stubEnv("PATH", tempFolder());
  await expect(usePrivateRedis({ dir: tempFolder() })).rejects.toMatchObject({
    code: "redis_missing",
    message: expect.stringContaining("Install it with: "),
  });
});

test("a folder that cannot be made is named, with the remedy", async () => {
  const dir = join(tempFolder(), ".purser");
  writeFileSync(dir, "");
  await expect(usePrivateRedis({ dir })).rejects.toMatchObject({
    code: "redis_start_failed",
    message: expect.stringMatching(/^Cannot run Redis in .*\.purser: .* or set REDIS_URL\.$/),
  });
});

describe.skipIf(!findLocalServer())("the private server", () => {
  test("is closed to others, ignored by git, and syncs every write", async () => {
    const dir = join(tempFolder(), ".purser");
    mkdirSync(dir, { mode: 0o755 });
    const { redis } = await use(dir);

    expect(statSync(dir).mode & 0o777).toBe(0o700);
    expect(readFileSync(join(dir, ".gitignore"), "utf8")).toBe("*\n");
    const settings = { port: "0", appendonly: "yes", appendfsync: "always", "maxmemory-policy": "noeviction" };
    for (const [name, value] of Object.entries(settings))
      expect(await redis.config("GET", name)).toEqual([name, value]);
  });

  test.each([".purser", "my '合同' $files 🧾/.purser", `${"long/".repeat(40)}.purser`])(
    "shows a later command what an earlier one wrote (folder %#)",
    async (name) => {
      const dir = join(tempFolder(), name);
      const earlier = await use(dir);
      await earlier.redis.set("run", "1");
      expect(statSync(join(dir, "redis.sock")).isSocket()).toBe(true);
      await earlier.release();
      expect(isRunning(earlier.pid)).toBe(false);

      expect(await (await use(dir)).redis.get("run")).toBe("1");
    },
  );

  test("is shared through a long path, and leaves no link behind", async () => {
    const dir = join(tempFolder(), "long/".repeat(40));
    const [first, second] = [await use(dir), await use(dir)];
    expect(second.pid).toBe(first.pid);
    await Promise.all([first.release(), second.release()]);
    expect(existsSync(dirname(dirname(socketPathOf(first.url) ?? "")))).toBe(false);
  });

  test("is one server for commands that start at once, and lasts until the last has left", async () => {
    const dir = tempFolder();
    const [last, ...others] = await Promise.all(Array.from({ length: 8 }, () => use(dir)));
    expect(new Set(others.map(({ pid }) => pid))).toEqual(new Set([last.pid]));

    await Promise.all(others.map(({ release }) => release()));
    expect(await last.redis.ping()).toBe("PONG");
    await last.release();
    expect(isRunning(last.pid)).toBe(false);
    expect(readdirSync(dir, { recursive: true }).filter((name) => /claim|lock.|sock/.test(String(name)))).toEqual([]);
  });

  test("is started again for a command that arrives while it shuts down", async () => {
    const dir = tempFolder();
    const leaving = await use(dir);
    await leaving.redis.set("run", "1");
    // While the shell around the server is stopped, the keeper cannot finish its shutdown.
    const shell = parentOf(leaving.pid);
    process.kill(shell, "SIGSTOP");
    void leaving.release();
    await leaving.gone;

    const arriving = use(dir);
    process.kill(shell, "SIGCONT");
    expect(await (await arriving).redis.get("run")).toBe("1");
  });

  test("survives Ctrl-C on the command that started it", async () => {
    const dir = tempFolder();
    const starter = await commandIn(dir);
    const other = await use(dir);

    process.kill(-starter.pid, "SIGINT");
    await once(starter.child, "exit");
    expect((await use(dir)).pid).toBe(other.pid);
  });

  test("goes when its last user is killed", async () => {
    const { child, url } = await commandIn(tempFolder());
    const { gone } = await open(url);
    child.kill("SIGKILL");
    await gone;
  });

  test("does not keep a command alive that forgets to release it", async () => {
    const { child, url } = await commandIn(tempFolder());
    const { gone } = await open(url);
    child.stdin?.end();
    expect(await once(child, "exit")).toEqual([0, null]);
    await gone;
  });

  test("comes back with its data after a crash that leaves stale sockets", async () => {
    const dir = tempFolder();
    const crashed = await use(dir);
    await crashed.redis.set("run", "1");
    const shell = parentOf(crashed.pid);
    const keeper = parentOf(shell);
    // Stopped first, the keeper cannot tidy up when the server dies.
    process.kill(keeper, "SIGSTOP");
    process.kill(-shell, "SIGKILL");
    process.kill(keeper, "SIGKILL");
    await Promise.all([crashed.gone, crashed.release()]);
    expect(readdirSync(join(dir, "lock"))).toHaveLength(1);

    const [first, second, third] = await Promise.all([use(dir), use(dir), use(dir)]);
    expect([second.pid, third.pid]).toEqual([first.pid, first.pid]);
    expect(await first.redis.get("run")).toBe("1");
  });

  test("ends a server that outlived its keeper before it opens the same files", async () => {
    const dir = tempFolder();
    const socket = join(dir, "redis.sock");
    const orphan = await startThrowawayRedis({ args: ["--dir", dir, "--unixsocket", socket, "--appendonly", "yes"] });
    onTestFinished(orphan.stop);
    const old = await open(socketUrl(socket));
    await old.redis.set("run", "1");

    expect(await (await use(dir)).redis.get("run")).toBe("1");
    await expect(old.redis.ping()).rejects.toThrow();
  });

  test("passes on what Redis says of a damaged file", async () => {
    const dir = tempFolder();
    await (await use(dir)).release();
    writeFileSync(join(dir, "appendonlydir/appendonly.aof.1.incr.aof"), "not a command\n");
    await expect(usePrivateRedis({ dir })).rejects.toMatchObject({
      code: "redis_start_failed",
      message: expect.stringContaining("-check-aof"),
    });
  });
});
