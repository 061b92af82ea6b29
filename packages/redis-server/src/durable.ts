import { createHash } from "node:crypto";
import { userInfo } from "node:os";
import { join } from "node:path";
import { socketUrl } from "@purser/store/connection/socket-url";
import { REDIS_IMAGE, startContainer } from "./container.js";
import { dockerWorks, findLocalServer, redisMissing } from "./find.js";
import { tryConnect } from "./lock.js";
import { launch, type RunningRedis, type ServerProcess, tethered } from "./process.js";
import { shortPathTo } from "./socket-path.js";

const SOCKET = "redis.sock";
const SETTINGS = ["--save", "", "--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction"];

/** Ends a server that outlived its keeper. Redis closes its connections only after its last write to the AOF. */
async function stopOrphan(socketPath: string): Promise<void> {
  const orphan = await tryConnect(socketPath);
  if (!orphan) return;
  await new Promise((resolve) => {
    orphan.on("error", () => {}).once("close", resolve);
    orphan.resume().write("SHUTDOWN NOSAVE\r\n");
  });
}

async function startLocal(program: string, dir: string): Promise<RunningRedis & ServerProcess> {
  const short = shortPathTo(dir);
  process.once("exit", short.remove);
  const socketPath = join(short.path, SOCKET);
  await stopOrphan(socketPath);
  const command = [program, "--port", "0", "--dir", dir, "--unixsocket", SOCKET, "--unixsocketperm", "700"];
  return { ...(await launch(tethered([...command, ...SETTINGS], "TERM"))), url: socketUrl(socketPath) };
}

/** Starts a Redis that keeps every write in `dir`. The caller holds that folder's lock. */
export async function startDurableRedis(
  dir: string,
  onNotice: (notice: string) => void,
): Promise<RunningRedis & ServerProcess> {
  const program = findLocalServer();
  if (program !== undefined) return startLocal(program, dir);
  if (!(await dockerWorks())) throw redisMissing();

  onNotice(`No redis-server is on the PATH, so Redis runs in Docker. The first time, Docker fetches ${REDIS_IMAGE}.`);
  const name = `purser-${createHash("sha256").update(dir).digest("hex").slice(0, 16)}`;
  const { uid, gid } = userInfo();
  return startContainer(name, ["--dir", "/data", ...SETTINGS], ["--user", `${uid}:${gid}`, "--volume", `${dir}:/data`]);
}
