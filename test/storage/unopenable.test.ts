// A run that is forged, or under a key that a process lacks, holds up no other run, and is not lost.
import { readdirSync } from "node:fs";
import { auditFleet } from "@purser/control";
import { listExpired } from "@purser/store/fleet/upkeep";
import { expect, test, vi } from "vitest";
import { archiveAndPurge, prepareArchive } from "../../packages/control/dist/archive.js";
import { newKey, sealedFleet } from "../sealing/helpers.js";
import { codeOf } from "../support/in-process.js";
import { startPurser } from "../support/purser-process.js";
import { agents, models } from "./fleet.js";
import { countStubs, HOUR_MS, newFolder, settleStorage } from "./helpers.js";

/** With `count` plain runs, one under a lost key, and then a good one. They have all moved, by a mover that can open only the last. */
async function mixedFleet(count: number) {
  vi.stubEnv("PURSER_STORAGE", newFolder());
  const fleet = await sealedFleet(agents, { models, retentionMs: 9 * HOUR_MS });
  async function finish(client) {
    const run = await client.start("echo", 1);
    return run.result().then(() => run.id);
  }
  const [lost, plain] = [newKey(), await fleet.client("plain")];
  const everyKey = `${fleet.key},${lost},plain`;
  await fleet.worker(everyKey);
  const bad = await Promise.all(Array.from({ length: count }, () => finish(plain)));
  bad.push(await finish(await fleet.client(`${lost},${fleet.key}`)));
  const good = await finish(await fleet.client());
  const store = await fleet.open(fleet.key);
  const pass = (ms: number) => fleet.redis.hincrby(`${fleet.prefix}meta`, "clockOffsetMs", ms);
  await pass(2 * HOUR_MS).then(() => settleStorage(store));
  expect(await countStubs(store)).toBe(count + 2);
  return { fleet, store, everyKey, bad, good, pass };
}

test("the archive goes past more than a batch of them, and takes them once it can open them", async () => {
  const { fleet, store, everyKey, bad, good, pass } = await mixedFleet(100);
  const dir = await prepareArchive(newFolder());
  async function archive(by) {
    for (let batch = 0; batch < 20 && (await archiveAndPurge(by, by.home, dir)); batch++);
    expect(await listExpired(by.home)).toEqual([]);
    return readdirSync(dir).filter((name) => name !== ".partial");
  }
  const report = vi.spyOn(store, "report").mockImplementation(() => {});
  await pass(9 * HOUR_MS);
  expect(await archive(store)).toEqual([good]);
  expect(await codeOf((await fleet.client()).run(good).status())).toBe("unknown_run");
  expect(report.mock.calls.map(([message]) => message.split(" ")[2]).sort()).toEqual(bad.toSorted());

  await pass(HOUR_MS);
  expect(await archive(await fleet.open(everyKey))).toEqual([...bad, good].sort());
});

test("the audit and `purser doctor` name them, and go on", async () => {
  const { fleet, store, bad } = await mixedFleet(11);
  const { runs, problems } = await auditFleet(store);
  expect([runs, problems.map(({ runId }) => runId).sort()]).toEqual([1, bad.toSorted()]);

  await (await fleet.client()).schedules.set("daily", { cron: "0 7 1 1 *", role: "echo" });
  async function doctor(PURSER_KEYS: string) {
    const env = { REDIS_URL: process.env.PURSER_TEST_REDIS_URL, PURSER_KEYS };
    const command = startPurser(["doctor", "--fleet", fleet.name], env);
    expect(await command.exited).toBe(1);
    return command.lines.join("\n");
  }
  const [keyed, keyless] = await Promise.all([fleet.key, "plain"].map(doctor));
  expect(keyed).toContain("audited 1 run.");
  expect(keyed).toMatch(/Problem in run \w+ and 10 others: .* An unsealed run was refused/);
  expect(keyed).toMatch(new RegExp(`Problem in run ${bad.at(-1)}: .* a key that this process lacks`));
  expect(keyless).toContain("audited 11 runs.");
});
