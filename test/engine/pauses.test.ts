import { flipSwitch } from "@purser/store/fleet/controls";
import { defineTool } from "purser";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { untilAborted } from "../support/gate.js";
import { test } from "../support/rig.js";
import { agentsOf, outputOf, start, team } from "../support/team.js";

test.for([{ role: "b" }, { tool: "look" }])(
  "a wait on an agent paused by %o is no deadlock",
  async (scope, { rig }) => {
    const look = defineTool({ name: "look", effect: "read", run: () => "found" });
    const agents = team({
      a: (ctx) => ctx.ask("b"),
      b: { tools: [look], run: async (ctx) => (await ctx.receive()).reply(await ctx.call(look, null)) },
    });
    await flipSwitch(rig.store, scope, { on: true });
    const run = await start(rig, agents);
    await eventually(async () => (await run.status()).state).toBe("paused");
    await rig.waiting(run, "lead", "a");
    await rig.patrolled();
    await flipSwitch(rig.store, scope, { on: false });

    expect(await outputOf(run)).toEqual({ a: "found" });
  },
);

test.for([{}, { tool: "wire" }])("an unsafe call aborted by the switch %o goes to a person", async (scope, { rig }) => {
  const signals: AbortSignal[] = [];
  const wire = defineTool({ name: "wire", run: (_, { signal }) => signals.push(signal) && untilAborted(signal) });
  const run = await start(rig, agentsOf({ lead: { tools: [wire], run: (ctx) => ctx.call(wire, null) } }));
  await eventually(() => signals).toHaveLength(1);
  await flipSwitch(rig.store, scope, { on: true });
  await eventually(() => signals[0]?.aborted).toBe(true);
  await flipSwitch(rig.store, scope, { on: false });
  const [{ id, kind }] = await rig.questions(1);
  await rig.client.approvals.decide(id, { result: "sent" });

  expect([kind, await outputOf(run), signals.length]).toEqual(["unknown_outcome", "sent", 1]);
});

test("a call that is approved under the kill switch waits for it to be lifted", async ({ rig }) => {
  let calls = 0;
  const refund = defineTool({ name: "refund", approval: true, run: () => ++calls });
  const run = await start(rig, agentsOf({ lead: { tools: [refund], run: (ctx) => ctx.call(refund, null) } }));
  const [{ id }] = await rig.questions(1);
  await flipSwitch(rig.store, {}, { on: true });
  await rig.client.approvals.decide(id, { approved: true });
  await eventually(() => rig.states(run)).toEqual({ lead: "paused" });
  expect(calls).toBe(0);
  await flipSwitch(rig.store, {}, { on: false });

  expect(await outputOf(run)).toBe(1);
});
