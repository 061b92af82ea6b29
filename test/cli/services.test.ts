import { withoutPassword } from "@purser/cli/redis";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { connect } from "purser/client";
import { expect, onTestFinished, test } from "vitest";
import { descendantsOf, FLEET, shell, survivorsOf } from "./helpers.js";

async function workerDoing(act: string, ...flags: string[]) {
  const { launch, fleet } = shell();
  const worker = launch(["worker", FLEET, ...flags]);
  await worker.says(/"msg":"ready"/);
  const client = await connect({ fleet, redisUrl: process.env.PURSER_TEST_REDIS_URL });
  onTestFinished(client.close);
  return { worker, launch, run: await client.start("lead", { act }) };
}

test("a worker lets a call in flight finish after SIGTERM", async () => {
  const { worker, launch, run } = await workerDoing("finish on SIGUSR2");
  await worker.says(/in flight/);
  worker.child.kill("SIGTERM");
  await worker.says(/"msg":"stopping"/);
  worker.child.kill("SIGUSR2");
  expect((await worker.ended).code).toBe(0);
  // Had the call been dropped, this worker would make it again, and get no SIGUSR2.
  launch(["worker", FLEET]);
  expect((await run.result()).output).toBe("finished");
});

test.each([
  ["the grace ends", "100ms", false],
  ["a second signal comes", "1h", true],
])("a worker gives up on a call when %s", async (_, grace, signalsAgain) => {
  const { worker } = await workerDoing("finish on SIGUSR2", "--grace", grace);
  await worker.says(/in flight/);
  worker.child.kill("SIGINT");
  await worker.says(/"msg":"stopping"/);
  if (signalsAgain) worker.child.kill("SIGINT");
  expect((await worker.ended).code).toBe(0);
});

test("a worker logs an unhandled rejection, without its text, and goes on", async () => {
  const { worker, run } = await workerDoing("reject");
  await worker.says(/"msg":"unhandled rejection"/);
  expect((await run.result()).output).toBe("survived");
  worker.child.kill("SIGTERM");
  expect((await worker.ended).stderr).not.toContain("secret");
});

test("a supervisor alone ends a run at its deadline", async () => {
  const { launch, purser, fleet } = shell();
  const supervisor = launch(["supervisor"]);
  const { stdout } = await purser(["start", "lead", "--timeout", "50ms"]);
  const client = await connect({ fleet, redisUrl: process.env.PURSER_TEST_REDIS_URL });
  onTestFinished(client.close);
  expect((await client.run(stdout.trim()).result()).stopReason).toBe("deadline");
  await supervisor.says(/"msg":"ready"/);
  supervisor.child.kill("SIGTERM");
  expect((await supervisor.ended).code).toBe(0);
});

test("up runs a process per role, restarts one with backoff, and leaves none", async () => {
  const redis = await startThrowawayRedis();
  onTestFinished(redis.stop);
  const up = shell({ REDIS_URL: undefined }).launch(["up", FLEET, "--redis-url", redis.url, "--port", "0"]);
  expect((await up.says(/is up\. REDIS_URL=(.*)/))[1]).toBe(redis.url);
  const find = (pattern: RegExp) => descendantsOf(up.child.pid).filter(({ args }) => pattern.test(args));
  expect(find(/main\.js (worker|supervisor|watchdog|api)/)).toHaveLength(5);
  expect(find(/redis\.sock/)).toEqual([]);

  for (const [crashes, delayMs] of [250, 500].entries()) {
    process.kill(Number(find(/--role echo/)[0]?.pid), "SIGKILL");
    await up.says(new RegExp(`Restarting it in ${delayMs} ms`));
    await up.says(new RegExp(`("msg":"ready"[^]*){${6 + crashes}}`));
  }
  const started = find(/./);
  up.child.kill("SIGTERM");
  expect((await up.ended).code).toBe(0);
  expect(survivorsOf(started)).toEqual([]);
});

test("a Redis URL is shown without its password", () => {
  expect(withoutPassword("rediss://ann:hunter2@127.0.0.1:6380/2?password=hunter2")).toBe(
    "rediss://ann:***@127.0.0.1:6380/2",
  );
});
