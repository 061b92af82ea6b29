// Stands in for a Docker engine's API, as far as testcontainers uses it to run one container.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { launch, type ServerProcess, tethered } from "@purser/redis-server/process";
import { freePort } from "../support/ports.js";

interface Creation {
  Image: string;
  Cmd: string[];
  HostConfig: { PortBindings: Record<string, { HostIp?: string; HostPort: string }[]> };
}

export interface MockEngine {
  /** For DOCKER_HOST. */
  url: string;
  created: Creation[];
  removed: number;
  stop(): Promise<void>;
}

/** A line of standard output, behind the header that the engine gives each piece of a log. */
function logFrame(line: string): Buffer {
  const header = Buffer.from([1, 0, 0, 0, 0, 0, 0, 0]);
  header.writeUInt32BE(Buffer.byteLength(line), 4);
  return Buffer.concat([header, Buffer.from(line)]);
}

/** The container's command runs as a process of this machine, on loopback, with its files in `folder`. */
export async function startMockEngine(folder: string): Promise<MockEngine> {
  const port = String(await freePort());
  let redis: ServerProcess | undefined;

  async function answer(route: string, body: () => Promise<unknown>): Promise<object | undefined> {
    if (route === "GET /info") return { OperatingSystem: "Linux", Runtimes: {} };
    if (/^GET \/images\/.+\/json$/.test(route)) return {};
    if (route === "POST /containers/create") {
      engine.created.push((await body()) as Creation);
      return { Id: "one" };
    }
    const [{ Cmd, HostConfig }] = engine.created;
    if (route === "POST /containers/one/start") {
      redis = await launch(tethered([...Cmd, "--bind", "127.0.0.1", "--port", port, "--dir", folder], "KILL"));
    } else if (route === "GET /containers/one/json") {
      const Ports = { "6379/tcp": [{ HostIp: "127.0.0.1", HostPort: port }] };
      return {
        Name: "/one",
        State: { Running: true },
        Config: {},
        HostConfig,
        NetworkSettings: { Ports, Networks: {} },
      };
    } else if (route === "GET /containers/one/logs") return logFrame("Ready to accept connections tcp\n");
    else if (route === "POST /containers/one/stop") await redis?.stop();
    else if (route === "DELETE /containers/one") engine.removed++;
    else throw new Error(`The mock engine has no ${route}.`);
    return undefined;
  }

  const server = createServer(async (request, response) => {
    const route = `${request.method} ${request.url?.split("?")[0]}`;
    try {
      const reply = await answer(route, () => json(request));
      response.writeHead(reply ? 200 : 204).end(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
    } catch (error) {
      response.writeHead(500).end(JSON.stringify({ message: String(error) }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const engine: MockEngine = {
    url: `tcp://127.0.0.1:${(server.address() as AddressInfo).port}`,
    created: [],
    removed: 0,
    async stop() {
      server.close().closeAllConnections();
      await redis?.stop();
    },
  };
  return engine;
}
