import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { type EventEmitter, once } from "node:events";
import { createServer } from "node:net";

// From 32,768 up, the system gives ports to any process's connections, so one could be taken before its server starts.
const [LOWEST, END] = [20_000, 32_768];

const listens = (socket: EventEmitter): Promise<boolean> =>
  once(socket, "listening").then(
    () => true,
    (error: NodeJS.ErrnoException) => (error.code === "EADDRINUSE" ? false : Promise.reject(error)),
  );

/** A loopback port that nothing listens on. This process holds the UDP port of that number, so no other test is given it. */
export async function freePort(): Promise<number> {
  for (let tries = 0; tries < 100; tries++) {
    const port = randomInt(LOWEST, END);
    const [claim, server] = [createSocket("udp4").unref(), createServer()];
    if ((await listens(claim.bind(port, "127.0.0.1"))) && (await listens(server.listen(port, "127.0.0.1")))) {
      await once(server.close(), "close");
      return port;
    }
    claim.close();
  }
  throw new Error(`Found no free port from ${LOWEST} to ${END}.`);
}

export const freePorts = (count: number): Promise<number[]> => Promise.all(Array.from({ length: count }, freePort));
