import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface LocalServer {
  url: string;
  close(): Promise<void>;
}

/** Serves on a free loopback port. */
export async function serveLocally(listener: RequestListener): Promise<LocalServer> {
  // Idle sockets stay open, or a process that was frozen would wake to find its next request refused.
  const server = createServer({ keepAliveTimeout: 0 }, listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

export function serveJson<Body>(
  handle: (body: Body, request: IncomingMessage, response: ServerResponse) => Promise<void>,
): Promise<LocalServer> {
  return serveLocally((request, response) => {
    json(request).then(
      (body) => handle(body as Body, request, response),
      // A killed process can leave half a request.
      () => response.destroy(),
    );
  });
}
