import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findLocalServer, redisMissing } from "@purser/redis-server/find";
import { launch, type ServerProcess, tethered } from "@purser/redis-server/process";
import { makeSocketFolder } from "@purser/redis-server/socket-path";
import { socketUrl } from "@purser/store/connection/socket-url";
import { Redis } from "ioredis";
import { startProxy } from "../support/proxy.js";

const SETTINGS = [
  ...["--port", "0", "--save", "", "--appendonly", "yes", "--appendfsync", "always"],
  ...["--repl-diskless-sync-delay", "0", "--replica-announce-ip", "127.0.0.1"],
];
const CATCH_UP_MS = 60_000;

export interface ReplicatedRedis {
  /** Leads to whichever server is the primary. */
  url: string;
  /** Resolves once the replica has all that was written before the call. */
  caughtUp(): Promise<void>;
  /** Holds back all that the primary sends to the replica, until the returned function is called. */
  lag(): () => void;
  /** Kills the primary with SIGKILL, awaits `whileDown`, and starts it again from its files. */
  restart(whileDown: () => Promise<unknown>): Promise<void>;
  /** Kills the primary, awaits `whileDown`, and promotes the replica. False if that lost no write. */
  failOver(whileDown: () => Promise<unknown>): Promise<boolean>;
  /** Gives a promoted primary a replica, which starts empty. */
  attach(): Promise<void>;
  stop(): Promise<void>;
}

interface Server extends ServerProcess {
  folder: string;
}

const socketOf = ({ folder }: Pick<Server, "folder">): string => join(folder, "s");

async function ask<Answer>(server: Server, question: (redis: Redis) => Promise<Answer>): Promise<Answer> {
  const redis = new Redis(socketOf(server));
  return question(redis).finally(() => redis.disconnect());
}

const offsetOf = async (server: Server): Promise<number> =>
  Number(/master_repl_offset:(\d+)/.exec(await ask(server, (redis) => redis.info("replication")))[1]);

/** A primary and its replica, which both fsync every write. The primary's address is a symbolic link to its socket. */
export async function startReplicatedRedis(): Promise<ReplicatedRedis> {
  const program = findLocalServer();
  if (!program) throw redisMissing();
  const root = makeSocketFolder();
  const url = socketUrl(join(root, "primary"));
  let servers = 0;

  async function start(extra: string[] = [], folder = join(root, String(servers++))): Promise<Server> {
    mkdirSync(folder, { recursive: true });
    const place = ["--unixsocket", socketOf({ folder }), "--dir", folder];
    return { ...(await launch(tethered([program, ...place, ...SETTINGS, ...extra], "KILL"))), folder };
  }

  function pointAt(server: Server): Server {
    symlinkSync(socketOf(server), join(root, "next"));
    renameSync(join(root, "next"), join(root, "primary"));
    return server;
  }

  // Redis 8 uses a second connection for the snapshot.
  const toReplica = new Set<Socket>();
  const link = await startProxy(url, (replica, primary) => {
    toReplica.add(replica.on("close", () => toReplica.delete(replica)));
    primary.on("data", (chunk) => replica.write(chunk));
  });
  const startReplica = () => start(["--replicaof", "127.0.0.1", new URL(link.url).port]);
  let primary = pointAt(await start());
  let replica = await startReplica();

  return {
    url,
    caughtUp: () =>
      ask(primary, async (redis) => {
        // WAIT covers its own connection's last write, and so all that came before that.
        await redis.incr("caught-up");
        for (const signal = AbortSignal.timeout(CATCH_UP_MS); (await redis.wait(1, 100)) < 1; ) {
          await sleep(10, undefined, { signal });
        }
      }),
    lag() {
      for (const socket of toReplica) socket.cork();
      return () => {
        for (const socket of toReplica) socket.uncork();
      };
    },
    async restart(whileDown) {
      await primary.stop();
      await whileDown();
      primary = await start([], primary.folder);
    },
    async failOver(whileDown) {
      const written = await offsetOf(primary);
      await primary.stop();
      link.cut();
      rmSync(primary.folder, { recursive: true, force: true, maxRetries: 3 });
      await whileDown();
      const kept = await offsetOf(replica);
      await ask(replica, (redis) => redis.replicaof("NO", "ONE"));
      primary = pointAt(replica);
      return kept < written;
    },
    async attach() {
      replica = await startReplica();
    },
    async stop() {
      await Promise.all([primary.stop(), replica.stop()]);
      link.close();
      rmSync(root, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
