import { rmSync } from "node:fs";
import { join } from "node:path";
import { findLocalServer, redisMissing } from "@purser/redis-server/find";
import { launch, type RunningRedis, tethered } from "@purser/redis-server/process";
import { makeSocketFolder } from "@purser/redis-server/socket-path";
import { socketUrl } from "@purser/store/connection/socket-url";

export interface DurableRedis extends RunningRedis {
  /** Kills it with SIGKILL, awaits `whileDown`, and starts it again from its files. */
  restart(whileDown: () => Promise<unknown>): Promise<void>;
}

/** A Redis that fsyncs every write. */
export async function startDurableRedis(): Promise<DurableRedis> {
  const program = findLocalServer();
  if (!program) throw redisMissing();
  const folder = makeSocketFolder();
  const socket = join(folder, "redis.sock");
  const place = ["--port", "0", "--unixsocket", socket, "--dir", folder];
  const storage = ["--save", "", "--appendonly", "yes", "--appendfsync", "always"];
  const start = () => launch(tethered([program, ...place, ...storage], "KILL"));
  let server = await start();
  return {
    url: socketUrl(socket),
    async restart(whileDown) {
      await server.stop();
      await whileDown();
      server = await start();
    },
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
