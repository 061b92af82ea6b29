import { flipSwitch } from "@purser/store/fleet/controls";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { test } from "../support/rig.js";
import { exercise, type Monitored, startMonitored } from "./helpers.js";

async function fleetFigures(process: Monitored) {
  const samples = Object.entries(await process.scrape());
  return Object.fromEntries(samples.filter(([series]) => !/^(turn_|ready|redis_up|storage_errors)/.test(series)));
}

test("every process gives the same figures for the fleet, and they outlive the worker", async ({ rig }) => {
  const [worker, ...others] = await Promise.all(
    ["worker", "supervisor", "watchdog"].map((kind) => startMonitored(rig, kind)),
  );
  expect(await worker.scrape()).toMatchObject({
    'runs_ended_total{role="desk",stop_reason="failed"}': 0,
    'spent_dollars_total{role="desk"}': 0,
    'verdicts_total{rung="judge",outcome="decided"}': 0,
  });
  await exercise(rig);
  await rig.client.start("desk", "ask");
  await rig.questions(1);
  await flipSwitch(rig.store, { tool: "outside" }, { on: true });

  await eventually(() => fleetFigures(worker)).toMatchObject({
    'queue_depth{role="desk"}': 0,
    'spent_tokens_total{role="desk"}': 50,
    // 6 fresh tokens at $1 a million, 30 read at $0.10, 4 written at $1.25 and 10 out at $5.
    'spent_dollars_total{role="desk"}': 0.000064,
    'spent_tool_calls_total{role="desk"}': 1,
    'input_tokens_total{role="desk"}': 40,
    'output_tokens_total{role="desk"}': 10,
    'cache_read_tokens_total{role="desk"}': 30,
    'cache_write_tokens_total{role="desk"}': 4,
    'runs_ended_total{role="desk",stop_reason="done"}': 2,
    'runs_ended_total{role="desk",stop_reason="failed"}': 1,
    'runs_ended_total{role="witness",stop_reason="done"}': 0,
    'agents_ended_total{role="witness",stop_reason="done"}': 1,
    'verdicts_total{rung="agreement",outcome="decided"}': 1,
    'breaker_state{role="desk",kind="tool",name="flaky",state="open"}': 1,
    'breaker_state{role="desk",kind="tool",name="flaky",state="closed"}': 0,
    'kill_switch{kind="tool",name="outside"}': 1,
    [`kill_switch{kind="fleet",name="${rig.name}"}`]: 0,
    runs_live: 1,
    approvals_open: 1,
    agents_parked: 0,
  });
  expect(await worker.text()).not.toMatch(/a.private/);

  const figures = await fleetFigures(worker);
  await worker.kill();
  for (const other of others) expect(await fleetFigures(other)).toEqual(figures);
});

test("depth counts turns that are due or running, and a worker times those that it takes", async ({ rig }) => {
  const held = gate();
  rig.service.respond = () => held.opened;
  const worker = await startMonitored(rig, "worker");
  const startedAt = performance.now();
  const runs = await Promise.all([1, 2, 3].map(() => rig.client.start("single", null)));
  await eventually(() => rig.service.calls).toHaveLength(1);
  const heldAt = performance.now();
  await eventually(worker.scrape).toMatchObject({
    'queue_depth{role="single"}': 3,
    'turns_due{role="single"}': 2,
    'turns_running{role="single"}': 1,
  });
  await rig.heartbeats();
  const heldSeconds = (performance.now() - heldAt) / 1000;
  held.open();
  await Promise.all(runs.map((run) => run.result()));

  await eventually(worker.scrape).toMatchObject({
    'queue_depth{role="single"}': 0,
    'turn_wait_seconds_count{role="single"}': 3,
    'turn_duration_seconds_count{role="single"}': 3,
  });
  const figures = await worker.scrape();
  const allSeconds = (performance.now() - startedAt) / 1000;
  expect(figures['turn_duration_seconds_sum{role="single"}']).toBeGreaterThan(heldSeconds);
  expect(figures['turn_duration_seconds_sum{role="single"}']).toBeLessThan(allSeconds);
  expect(figures['turn_wait_seconds_sum{role="single"}']).toBeGreaterThan(2 * heldSeconds);
  expect(figures['turn_wait_seconds_sum{role="single"}']).toBeLessThan(3 * allSeconds);
});
