import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { socketUrl } from "@purser/store/connection/socket-url";
import { startContainer } from "./container.js";
import { dockerWorks, findLocalServer, redisMissing } from "./find.js";
import { launch, type RunningRedis, tethered } from "./process.js";
import { makeSocketFolder } from "./socket-path.js";

const NOT_DURABLE = "?durability=off";

export interface ThrowawayOptions {
  /**
   * More arguments for the server, such as `["--maxmemory", "8mb"]`. They override the defaults. Readiness is read
   * from the server's log, so leave `logfile`, `loglevel` and `daemonize` alone.
   */
  args?: string[];
}

/** Starts an empty Redis for tests. It ends with `stop()`, or with this process, however that ends. */
export async function startThrowawayRedis({ args = [] }: ThrowawayOptions = {}): Promise<RunningRedis> {
  const settings = ["--save", "", "--appendonly", "no", ...args];
  const program = findLocalServer();
  if (program === undefined) {
    if (!(await dockerWorks())) throw redisMissing();
    const container = await startContainer(`purser-${randomUUID()}`, settings);
    return { ...container, url: container.url + NOT_DURABLE };
  }

  const folder = makeSocketFolder();
  const socket = join(folder, "redis.sock");
  const command = [program, "--port", "0", "--unixsocket", socket, "--dir", folder, ...settings];
  // A server that is stuck in a script ignores SIGTERM.
  const { stop } = await launch(tethered(command, "KILL", folder));
  return { url: socketUrl(socket) + NOT_DURABLE, stop };
}
