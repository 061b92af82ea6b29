import { defineAgent } from "purser";
import { teamTools } from "purser/teams";
import { expect } from "vitest";
import { modelAt, TARGETS } from "../simulators/models.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { test } from "../support/rig.js";
import { outputOf, pass } from "../support/team.js";
import { call, eventsOf } from "./helpers.js";

test.for(TARGETS)(
  "$name takes each kind of notice, and a judge's call that its worker left",
  async (target, { rig }) => {
    const [waiting, left] = [gate(), gate()];
    const replies = [
      call("researcher", { task: "Find it." }),
      call("wait_for_background"),
      call("reply_to_message", { id: 1, message: "2025" }),
      call("wait_for_background"),
      { text: "Done." },
    ];
    let isJudging = false;
    rig.provider.respond = async ({ system, toolResults }) => {
      if (toolResults.length === 1) waiting.open();
      if (!system.includes("has drifted")) return replies[toolResults.length];
      isJudging = true;
      await left.opened;
      return { text: JSON.stringify({ reason: "It is idle.", drifted: true }) };
    };
    async function research(ctx) {
      await pass(ctx, waiting);
      return `Figures for ${await ctx.ask("lead", "Which year?")}`;
    }
    const researcher = defineAgent({ role: "researcher", run: research });
    const lead = defineAgent({
      role: "lead",
      model: "m",
      tools: teamTools({ messages: true, board: true, tasks: true }),
      delegates: [researcher],
      contracts: { researcher: { background: true } },
    });
    const settings = {
      models: { m: { model: modelAt(rig.provider.url, target) } },
      drift: { judge: "m", everyRounds: 2 },
    };
    const stop = await rig.localWorker([lead], settings);
    const run = await rig.client.start("lead", "Report.", { budget: { tokens: 1e7 } });
    await eventually(() => isJudging).toBe(true);
    await stop();
    left.open();
    await rig.localWorker([lead], settings);

    expect(await outputOf(run)).toBe("Done.");
    expect(JSON.stringify(rig.provider.calls.at(-1).body)).toMatch(/Which year.*have drifted.*Figures for 2025/s);
    expect(await eventsOf(run, "warning")).toMatchObject([{ code: "drift" }, { code: "drift" }]);
  },
);
