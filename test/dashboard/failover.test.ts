import { defineAgent } from "purser";
import { callerOf } from "../api/helpers.js";
import { startReplicatedRedis } from "../chaos/replication.js";
import { own, rigOn } from "../redis/helpers.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { shows, test, textsOf } from "./helpers.js";

test("a run's page drops an ending that a failover lost, and shows what took its place", async ({ page }) => {
  const servers = await own(startReplicatedRedis());
  const pair = await servers.pairOf("");
  await servers.caughtUp();
  const rig = await rigOn(servers.url);
  const [begun, lagging] = [gate(), gate()];
  let word = "lost";
  const idler = defineAgent({ role: "idler", run: () => null });
  const writer = defineAgent({
    role: "writer",
    async run(ctx) {
      begun.open();
      await lagging.opened;
      await ctx.delegate(idler, word);
    },
    delegates: [idler],
  });
  await rig.localWorker([writer, idler]);
  const { redis, prefix } = rig.store.home;
  await eventually(() => redis.hget(`${prefix}eras`, "replicas")).toBe("1");
  const run = await rig.client.start("writer", null);
  await begun.opened;
  const api = await callerOf(rig.spawn(["api", "--port", "0", "--fleet", rig.name]));
  await page.goto(`${api.url}/#/runs/${run.id}/envelopes`);
  const view = page.locator(".view");

  pair.lag();
  lagging.open();
  await shows(view, "lost");
  await page.getByText("Took").waitFor();
  word = "kept";
  await pair.failOver(async () => {});
  await pair.attach();

  await shows(view, "kept");
  await textsOf(view.getByText("lost")).toEqual([]);
});
