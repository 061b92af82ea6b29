import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { shell } from "../cli/helpers.js";
import { tempFolder } from "../server/helpers.js";
import { startDurableRedis } from "../support/durable-redis.js";
import { eventually } from "../support/eventually.js";
import { FLEET, own, rigOn } from "./helpers.js";
import { addReplica, addressFor, NO_AOF, servePayer } from "./replicas.js";
import { type Node, startNode } from "./servers.js";

test("a turn whose end Redis has lost is taken again, with no restart", async () => {
  const { address, admin } = await own(startNode({ settings: ["enable-debug-command local"] }));
  const rig = await rigOn(`redis://${address}`);
  await rig.worker(FLEET);
  rig.service.respond = async ({ args }) => {
    if (rig.service.calls.length === 1) await admin.save();
    return args;
  };
  const run = await rig.client.start("caller", [["look", 1]]);
  await run.result();
  await admin.call("DEBUG", "RELOAD", "NOSAVE");

  expect([(await run.result()).output, rig.service.calls.length]).toEqual([[1], 2]);
});

/** Another server, with the snapshot that this one last saved. */
async function restoreFrom({ admin }: Node): Promise<Node> {
  const [, dir] = (await admin.config("GET", "dir")) as string[];
  const copy = tempFolder();
  copyFileSync(join(dir, "dump.rdb"), join(copy, "dump.rdb"));
  return own(startNode({ settings: [...NO_AOF, `dir "${copy}"`] }));
}

test("with durability off, a process that sees Redis go back says so, and the runs of that time pay only if a person says", async () => {
  const server = await own(startNode({ settings: NO_AOF }));
  const address = await addressFor(server, "?durability=off");
  const rig = await rigOn(address.url);
  // The restored server is stopped before the rig is audited.
  onTestFinished(() => address.moveTo(server));
  const { paid, ready, go, said } = await servePayer(rig);
  const run = await ready("ann");
  await server.admin.save();
  await go();
  await run.result();
  address.moveTo(await restoreFrom(server));
  await eventually(said).toContain("Redis has gone back in time");
  const later = await ready("bob");
  await go();

  const [question] = await rig.questions(1);
  expect(question).toMatchObject({
    runId: run.id,
    kind: "unknown_outcome",
    summary: expect.stringContaining("lost writes"),
  });
  await later.result();
  expect(paid).toEqual(["ann", "bob"]);
  const { stdout } = await shell({ REDIS_URL: rig.redisUrl, PURSER_FLEET: rig.name }).purser(["doctor"]);
  expect(stdout).toMatch(/Warning: Redis lost writes .* 1 run from then/);
  await rig.client.approvals.decide(question.id, { retry: true });
  expect([(await run.result()).stopReason, paid]).toEqual(["done", ["ann", "bob", "ann"]]);
});

test("the loss is found even if newer processes have written more than was lost", async () => {
  const server = await own(startNode({ settings: NO_AOF }));
  const address = await addressFor(server, "?durability=off");
  const rig = await rigOn(address.url);
  // The restored server is stopped before the rig is audited.
  onTestFinished(() => address.moveTo(server));
  const { paid, ready, go } = await servePayer(rig);
  const run = await ready("ann");
  await server.admin.save();
  await go();
  await run.result();
  const restored = await restoreFrom(server);
  const newcomer = await rigOn(`redis://${restored.address}?durability=off`, rig.name);
  for (let count = 0; count < 10; count++) await newcomer.client.artifacts.put(`write ${count}`);
  address.moveTo(restored);
  await go();

  expect([(await rig.questions(1))[0].runId, paid]).toEqual([run.id, ["ann"]]);
});

test("a restart that loses nothing raises no alarm", async () => {
  const redis = await own(startDurableRedis());
  const rig = await rigOn(redis.url);
  const { paid, ready, go, said } = await servePayer(rig);
  const run = await ready("ann");
  await redis.restart(async () => {});
  await go();

  expect([(await run.result()).stopReason, paid, said()]).toEqual(["done", ["ann"], ""]);
});

test("a primary that relied on its replica and is restarted from a snapshot is found out with no witness", async () => {
  const primary = await own(startNode({ settings: NO_AOF }));
  await addReplica(primary, NO_AOF);
  const before = await rigOn(`redis://${primary.address}`);
  const first = await servePayer(before);
  const run = await first.ready("ann");
  // The replica is online a moment before Redis has noticed that the child which fed it is done.
  await eventually(() => primary.admin.info("persistence")).toContain("rdb_bgsave_in_progress:0");
  await primary.admin.save();
  await first.go();
  await run.result();
  const restarted = await restoreFrom(primary);
  await addReplica(restarted, NO_AOF);
  const after = await rigOn(`redis://${restarted.address}`, before.name);
  const second = await servePayer(after);
  await second.go();

  expect([(await after.questions(1))[0].kind, second.paid]).toEqual(["unknown_outcome", []]);
});
