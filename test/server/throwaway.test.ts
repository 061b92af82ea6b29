import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, symlinkSync, watch } from "node:fs";
import { dirname, join } from "node:path";
import { findLocalServer } from "@purser/redis-server/find";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { socketPathOf } from "@purser/store/connection/socket-url";
import { afterEach, describe, expect, test, vi } from "vitest";
import { isRunning, open, startCommand, tempFolder } from "./helpers.js";

const program = findLocalServer() ?? "";

afterEach(() => void vi.unstubAllEnvs());

test("with no server and no Docker, the error gives the install command", async () => {
  vi.stubEnv("PATH", tempFolder());
  await expect(startThrowawayRedis()).rejects.toMatchObject({
    code: "redis_missing",
    message: expect.stringMatching(/Install it with: .*(redis|valkey)/),
  });
});

describe.skipIf(!program)("a throwaway server", () => {
  test("has no port, saves nothing and leaves nothing", async () => {
    const { url, stop } = await startThrowawayRedis();
    const { redis, pid } = await open(url);
    for (const [name, value] of Object.entries({ port: "0", save: "", appendonly: "no" })) {
      expect(await redis.config("GET", name)).toEqual([name, value]);
    }

    await Promise.all([stop(), stop()]);
    expect(isRunning(pid)).toBe(false);
    expect(existsSync(dirname(socketPathOf(url) ?? ""))).toBe(false);
  });

  test("takes arguments over its defaults", async () => {
    const { url, stop } = await startThrowawayRedis({ args: ["--appendonly", "yes"] });
    expect(await (await open(url)).redis.config("GET", "appendonly")).toEqual(["appendonly", "yes"]);
    await stop();
  });

  test("reports an argument that Redis refuses", async () => {
    await expect(startThrowawayRedis({ args: ["--no-such-setting", "1"] })).rejects.toMatchObject({
      code: "redis_start_failed",
      message: expect.stringContaining("no-such-setting"),
    });
  });

  test.each(["合同 files", "x".repeat(120)])("starts with %s as the temporary folder", async (name) => {
    const folder = join(tempFolder(), name);
    mkdirSync(folder);
    vi.stubEnv("TMPDIR", folder);
    const { url, stop } = await startThrowawayRedis();
    expect(await (await open(url)).redis.ping()).toBe("PONG");
    await stop();
  });

  test("may be valkey-server", () => {
    const bin = tempFolder();
    symlinkSync(program, join(bin, "valkey-server"));
    vi.stubEnv("PATH", bin);
    expect(findLocalServer()).toBe(join(bin, "valkey-server"));
  });

  test("goes, with its folder, when its parent's whole group is killed", async () => {
    const temp = tempFolder();
    const { pid, url } = await startCommand("startThrowawayRedis()", { TMPDIR: temp });
    const { gone } = await open(url);
    const watcher = watch(temp);

    process.kill(-pid, "SIGKILL");
    while (readdirSync(temp).length > 0) await once(watcher, "change");
    watcher.close();
    await gone;
  });

  test("does not keep its parent alive", async () => {
    const { child, url } = await startCommand("startThrowawayRedis()");
    const { gone } = await open(url);
    child.stdin?.end();
    expect(await once(child, "exit")).toEqual([0, null]);
    await gone;
  });
});
