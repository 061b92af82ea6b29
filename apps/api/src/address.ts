import { once } from "node:events";
import { type AddressInfo, BlockList, createServer, isIPv6, type Server } from "node:net";
import { PurserError } from "@purser/core";

export interface Address {
  host: string;
  /** 0 picks a free one. */
  port: number;
}

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function isLoopback(host: string): boolean {
  return host === "localhost" || loopback.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}

export function checkAddress({ host }: Address, hasTokens: boolean): void {
  if (hasTokens || isLoopback(host)) return;
  throw new PurserError(
    "invalid_option",
    `--host "${host}" is not a loopback address, and without tokens anyone who reached it would control the fleet. Give --tokens-file FILE or PURSER_API_TOKENS, or leave --host out.`,
  );
}

export function urlOf({ host, port }: Address): string {
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Resolves with the port that it got. */
export async function listen(server: Server, { host, port }: Address): Promise<number> {
  // Given no host, Node binds every address, even on a kernel that has no IPv6 and so no `::`.
  await once(server.listen(port, host === "::" ? undefined : host), "listening").catch(
    ({ code }: NodeJS.ErrnoException) => {
      throw new PurserError(
        "cannot_listen",
        code === "EADDRINUSE"
          ? `The API's port ${port} is taken on ${host}. Stop what is using it, or choose another with --port; 0 picks a free one.`
          : `The API cannot listen on ${host}, port ${port} (${code}). Choose another address or port.`,
      );
    },
  );
  return (server.address() as AddressInfo).port;
}

/** The port that an API would get at this address now. Throws if it would get none. */
export async function findPort(address: Address): Promise<number> {
  const server = createServer((socket) => socket.destroy());
  const port = await listen(server, address);
  await once(server.close(), "close");
  return port;
}
