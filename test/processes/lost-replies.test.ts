// Redis runs a script, its reply is lost, and the caller sends it again. Each kind of transition meets that in turn.
import { expect, onTestFinished } from "vitest";
import { DAY_MS, errand, openScene, READS, readerOf, SCENARIOS, type Scene } from "../store/scenarios.js";
import { gate } from "../support/gate.js";
import { type Rig, testOnOneServer } from "../support/rig.js";
import { startScriptProxy } from "../support/script-proxy.js";

/** A cluster or a sentinel would send its clients round the proxy. */
const proxied = testOnOneServer.skipIf(["cluster", "sentinel"].includes(process.env.PURSER_TEST_REDIS));

/** Every script that has this transition loses its reply the first time, and so is run twice. */
async function stage(rig: Rig, kind: string): Promise<Scene> {
  const [proxy, lost] = [await startScriptProxy(rig.redisUrl), gate()];
  const owed = new Set<string>();
  let reportings = 0;
  proxy.losesReply = ({ transitions }) => {
    const { args } = transitions.find(({ name }) => name === kind) ?? {};
    if (args === undefined || owed.delete(args)) return false;
    // Its resend finds nothing due, and the reports come again later. If those were all lost too, none would get through.
    if (kind === "reportSlices" && reportings++ % 2 === 1) return false;
    owed.add(args);
    lost.open();
    return true;
  };
  // These run in reverse order.
  onTestFinished(() => proxy.close());
  const scene = await openScene(rig, proxy.url, lost.opened);
  onTestFinished(() => {
    proxy.losesReply = () => false;
  });
  return { ...scene, isResent: true };
}

proxied.for(Object.keys(SCENARIOS))("losing the reply to %s changes nothing", async (kind, { rig }) => {
  const scene = await stage(rig, kind);
  await SCENARIOS[kind](scene);
  await scene.sent;
});

proxied("a read whose reply is lost gives the same answer", async ({ rig }) => {
  const { run, question } = await errand(await stage(rig, "start"));
  await rig.moveClock(8 * DAY_MS);
  for (const [kind, argsOf] of Object.entries(READS)) {
    const [{ store, sent }, args] = [await stage(rig, kind), argsOf(run.id, question.id)];
    const withoutClock = (reply) => (reply?.now ? { ...reply, now: undefined } : reply);
    const read = async (from) => withoutClock(await (await readerOf(from, kind, run.id)).call(kind, args));
    const expected = await read(rig.store);
    expect([kind, await read(store)]).toEqual([kind, expected ?? "an answer"]);
    await sent;
  }
});
