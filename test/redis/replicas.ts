import { createLogger } from "@purser/core/log";
import { defineAgent, defineTool } from "purser";
import { onTestFinished, vi } from "vitest";
import { eventually } from "../support/eventually.js";
import { untilAborted } from "../support/gate.js";
import { startProxy } from "../support/proxy.js";
import type { Rig } from "../support/rig.js";
import { own } from "./helpers.js";
import { type Node, startNode } from "./servers.js";

const HOUR_MS = 3_600_000;
export const NO_AOF = ["appendonly no"];

export interface Replica extends Node {
  /** From now on it hears nothing from its primary, and still shows as online there. */
  lag(): void;
}

/** Resolves once the primary lists it as online. */
export async function addReplica(primary: Node, settings: string[] = []): Promise<Replica> {
  const online = async () => (await primary.admin.info("replication")).match(/state=online/g)?.length ?? 0;
  const before = await online();
  let isLagging = false;
  const link = await startProxy(`redis://${primary.address}`, (replica, redis) =>
    redis.on("data", (chunk) => isLagging || replica.write(chunk)),
  );
  onTestFinished(link.close);
  const node = await own(startNode({ settings: [`replicaof 127.0.0.1 ${new URL(link.url).port}`, ...settings] }));
  await eventually(online).toBe(before + 1);
  // A primary sends its writes only once a new replica has first answered.
  await primary.admin.publish("probe", "");
  await eventually(() => primary.admin.wait(before + 1, 100)).toBe(before + 1);
  return {
    ...node,
    lag() {
      isLagging = true;
    },
  };
}

/** One address for a fleet, which a test can move to another server, as a failover does. */
export async function addressFor(node: Node, query = "") {
  const target = { url: `redis://${node.address}` };
  const proxy = await startProxy(
    () => target.url,
    (client, redis) => redis.pipe(client),
  );
  onTestFinished(proxy.close);
  return {
    url: proxy.url + query,
    moveTo(next: Node) {
      target.url = `redis://${next.address}`;
      proxy.cut();
    },
  };
}

/** A worker whose `payer` sleeps until `go`, and then makes one unsafe payment. */
export async function servePayer(rig: Rig) {
  const paid: string[] = [];
  const signals: AbortSignal[] = [];
  const pay = defineTool({ name: "pay", run: (payee) => paid.push(payee) });
  const hang = defineTool({
    name: "hang",
    effect: "read",
    run: (_, { signal }) => signals.push(signal) && untilAborted(signal),
  });
  const agents = [
    defineAgent({
      role: "payer",
      tools: [pay],
      run: (ctx, payee) => ctx.sleep(HOUR_MS).then(() => ctx.call(pay, payee)),
    }),
    defineAgent({ role: "hanger", tools: [hang], run: (ctx) => ctx.call(hang, null) }),
  ];
  const log = createLogger("silent");
  const spies = [
    vi.spyOn(log, "warn"),
    vi.spyOn(log, "error"),
    vi.spyOn(process, "emitWarning").mockImplementation(() => {}),
  ];
  const stop = await rig.localWorker(agents, { log });
  async function ready(payee: string) {
    const run = await rig.client.start("payer", payee);
    await rig.waiting(run, "payer");
    return run;
  }
  const said = () => spies.flatMap(({ mock }) => mock.calls.flat()).join("\n");
  return { paid, signals, stop, ready, said, go: () => rig.advanceClock(HOUR_MS) };
}
