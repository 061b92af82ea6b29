import { PurserError } from "@purser/core/errors";

const SCHEME = "redis+unix://";

function invalid(problem: string): PurserError {
  return new PurserError("invalid_redis_url", `${problem} Write it as ${SCHEME}/path/to/redis.sock.`);
}

/** The URL of a Redis that listens on the Unix socket at `path`, which is absolute. */
export function socketUrl(path: string): string {
  if (!path.startsWith("/")) throw invalid(`The Redis socket path "${path}" is not absolute.`);
  return SCHEME + path.split("/").map(encodeURIComponent).join("/");
}

/** The socket that a `redis+unix://` URL names; `undefined` for any other kind of URL. */
export function socketPathOf(url: string): string | undefined {
  if (!url.toLowerCase().startsWith(SCHEME)) return undefined;
  const path = url.slice(SCHEME.length).replace(/\?durability=\w*$/, "");
  // The messages leave the URL out, as it may hold a password.
  if (!/^\/[^?#]+$/.test(path))
    throw invalid("A Redis socket URL takes an absolute path, and no option but durability.");
  try {
    return decodeURIComponent(path);
  } catch {
    throw invalid('The Redis socket URL has a "%" that starts no escape; a plain one is "%25".');
  }
}
