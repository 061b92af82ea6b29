import { expect, test } from "vitest";
import { startOn, useCluster } from "../shards/helpers.js";
import { eventually } from "../support/eventually.js";
import { freeze, nodeOf } from "../support/shard-nodes.js";
import { startMonitored } from "./helpers.js";

const open = useCluster();

test("figures cover every shard; while one is down the gauges go on, and no counter falls", async () => {
  const rig = await open(3);
  const worker = await startMonitored(rig, "worker");
  for (const shard of [0, 1, 2]) await (await startOn(rig, shard, "desk", "generate")).result();
  for (const shard of [1, 2, 2]) await startOn(rig, shard, "desk", "ask");
  const whole = {
    shards: 3,
    'shard_up{shard="1"}': 1,
    'shard_runs_live{shard="0"}': 0,
    'shard_runs_live{shard="1"}': 1,
    'shard_runs_live{shard="2"}': 2,
    approvals_open: 3,
    'spent_tokens_total{role="desk"}': 150,
  };
  await eventually(worker.scrape).toMatchObject(whole);

  const thaw = freeze(await nodeOf(rig, 1, open.nodes()));
  // The very first scrape, long before the worker has given up the connection.
  const partial = await worker.scrape();
  expect(partial).toMatchObject({
    'redis_up{process="worker"}': 1,
    shards: 3,
    'shard_up{shard="0"}': 1,
    'shard_up{shard="1"}': 0,
  });
  // The one counter that stays is the process's own.
  expect(Object.keys(partial).filter((name) => /_total|shard_runs_live\{shard="1"/.test(name))).toEqual([
    'storage_errors_total{process="worker"}',
  ]);
  await eventually(worker.scrape).toMatchObject({ runs_live: 2, approvals_open: 2, 'shard_up{shard="2"}': 1 });
  thaw();
  await eventually(worker.scrape).toMatchObject(whole);
});
