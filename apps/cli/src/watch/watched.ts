import { once } from "node:events";
import { type Fleet, messageOf } from "@purser/core";
import { createLogger } from "@purser/core/log";
import { loadFleet } from "@purser/worker";
import type { Go, Report } from "./messages.js";
import { spyOnFiles } from "./spy.js";

function tell(report: Report): void {
  process.send?.(report, () => {});
}

/** In a worker of `purser up --watch`: loads the fleet, reports what that took, and waits for leave to serve it. */
export async function loadWatched(path: string): Promise<Fleet> {
  const onRejection = (error: unknown): void => createLogger().error({ err: error }, "unhandled rejection");
  process.on("unhandledRejection", onRejection);
  const go = once(process, "message") as Promise<[Go]>;
  const stopSpying = spyOnFiles(tell);
  const fleet = await loadFleet(path)
    .finally(stopSpying)
    .catch((error) => {
      tell({ kind: "failed", why: messageOf(error) });
      // The command kills this process, once it has heard why.
      return new Promise<never>(() => process.channel?.ref());
    });
  const { name, leaseMs, agents } = fleet;
  tell({ kind: "loaded", outline: { name, leaseMs, roles: agents.map(({ role }) => role), env: process.env } });
  const [{ env }] = await go;
  Object.assign(process.env, env);
  process.off("unhandledRejection", onRejection);
  return fleet;
}
