import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { socketPathOf } from "@purser/store/connection/socket-url";

export interface RedisProxy {
  url: string;
  /** Closes every connection, and refuses new ones while `isRefusing`. */
  cut(): void;
  isRefusing: boolean;
  close(): void;
}

/** Passes on what clients send to Redis. `onConnection` passes on the replies, or does not. */
export async function startProxy(
  target: string | (() => string),
  onConnection: (client: Socket, redis: Socket) => void,
): Promise<RedisProxy> {
  const urlNow = typeof target === "string" ? () => target : target;
  const clients = new Set<Socket>();
  const server = createServer((client) => {
    if (proxy.isRefusing) return void client.destroy();
    const redisUrl = urlNow();
    const path = socketPathOf(redisUrl);
    const redis = path ? connect(path) : connect(Number(new URL(redisUrl).port), new URL(redisUrl).hostname);
    clients.add(client);
    client.on("error", () => {}).on("close", () => clients.delete(client) && redis.destroy());
    redis.on("error", () => {}).on("close", () => client.destroy());
    onConnection(client, redis);
    client.setNoDelay().pipe(redis);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy: RedisProxy = {
    url: `redis://127.0.0.1:${(server.address() as AddressInfo).port}${urlNow().endsWith("?durability=off") ? "?durability=off" : ""}`,
    isRefusing: false,
    cut() {
      for (const client of clients) client.destroy();
    },
    close: () => void server.close(),
  };
  return proxy;
}
