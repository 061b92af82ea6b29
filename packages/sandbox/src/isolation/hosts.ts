import { z } from "zod";

const HOST = /^(?<name>(?:\*\.(?=.+\.))?[a-z0-9-]+(?:\.[a-z0-9-]+)*|\[[0-9a-f:]+\])(?::(?<port>[1-9]\d{0,4}))?$/i;
const WEB_PORTS = [80, 443];

/** Whoever controls a listed name could point it at these, where a fleet's Redis is. The library denies loopback and link-local itself. */
export const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"];

function partsOf(entry: string): { name: string; port?: number } | undefined {
  const { name, port } = HOST.exec(entry)?.groups ?? {};
  if (!name || !URL.canParse(`http://${entry}`)) return undefined;
  // A URL writes each address in one way, so 0x7f.1 is seen to be loopback.
  return { name: new URL(`http://${name}`).hostname, port: port ? Number(port) : undefined };
}

export function isLoopback(entry: string): boolean {
  return /(^|\.)localhost$|^(127|0)(\.\d+){3}$|^\[::(1|ffff:7f.*)?\]$/.test(partsOf(entry)?.name ?? "");
}

export const hostSchema = z
  .string()
  .refine(partsOf, { error: 'expected a host such as "example.com", "*.example.com" or "example.com:8443", not a URL' })
  .refine((entry) => !isLoopback(entry) || partsOf(entry)?.port, {
    error: 'that is the worker\'s own machine; name the one port to open, as in "127.0.0.1:8080"',
  });

/** To the library, a host with no port is open on every port. */
export function withPorts(entries: readonly string[]): string[] {
  return entries.flatMap((entry) => {
    const { name, port } = partsOf(entry) ?? {};
    return (port ? [port] : WEB_PORTS).map((open) => `${name}:${open}`);
  });
}
