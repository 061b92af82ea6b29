import { PurserError } from "@purser/core";
import type { Redis, RedisOptions } from "ioredis";
import { locateInCluster, readShards } from "../topology/cluster.js";
import { dial, infoField, type Route, reasonOf, routeOf } from "../topology/dial.js";
import { Primary } from "../topology/primary.js";
import { locateBySentinel } from "../topology/sentinel.js";
import { forbidden, REFUSAL } from "./permissions.js";
import { type Address, formatAddress, parseRedisUrl, placeOf, type Target } from "./redis-url.js";

const CONNECT_TIMEOUT_MS = 5_000;
const RETRIES_BEFORE_FAILING = 20;
/** The command did not run, and will on a new connection, once that leads to a primary with the whole fleet. */
const WRONG_NODE = /^(READONLY|MOVED|ASK|TRYAGAIN|CLUSTERDOWN)\b/;

const REMEDIES: [reason: RegExp, remedy: string][] = [
  [/sentinel \S+ (NOAUTH|WRONGPASS|NOPERM)/, "Check the URL's sentinelUsername and sentinelPassword, and their ACL."],
  [/NOAUTH|WRONGPASS|AUTH/, "Check the user and password in the Redis URL."],
  [/altnames/, "If the certificate is for another name, add servername=<name> to the URL."],
  [
    /certificate required|bad certificate|alert unknown ca/,
    "Give a client certificate that it trusts: cert=<path>&key=<path>.",
  ],
  [/certificate/, "If a private CA signed it, add ca=<path> to the URL."],
  [/no primary named/, "End the URL with the name that follows `sentinel monitor` in the sentinels' settings."],
  [/cluster support disabled|unknown command/, "Check the URL's scheme: redis, redis+sentinel or redis+cluster."],
  [/being moved|CLUSTERDOWN|disagree/, "Try again when the cluster has settled."],
  // A server that wants a client certificate may hang up before its reason arrives.
  [
    /ECONNRESET|EPIPE|is closed|SSL|TLS|no answer/,
    "Check that it is up, that the URL has rediss if it uses TLS, and cert=<path>&key=<path> if it asks for those.",
  ],
];

export interface ConnectionOptions {
  /** Wait out an outage of any length, as a worker must. Otherwise a command fails after about ten seconds. */
  patient?: boolean;
}

/** Fails at once if the server is out of reach. Later outages are ridden out by reconnecting. */
async function open({ credentials, db }: Target, where: RedisOptions, patient = false): Promise<Redis> {
  let hasConnected = false;
  const redis = await dial({
    ...where,
    ...credentials,
    db,
    connectTimeout: CONNECT_TIMEOUT_MS,
    maxRetriesPerRequest: patient ? null : RETRIES_BEFORE_FAILING,
    retryStrategy: (attempt) => (hasConnected ? Math.min(attempt * 50, 500) : null),
    reconnectOnError: ({ message }) => (WRONG_NODE.test(message) ? 2 : false),
  });
  hasConnected = true;
  // ioredis adds a listener to the socket for each command that `reconnectOnError` sends again. Node would call that a leak.
  const allowListeners = (): void => void redis.stream.setMaxListeners(0);
  allowListeners();
  redis.on("connect", allowListeners);
  return redis;
}

async function openPrimary(target: Target, route: Route, prefix: string, patient?: boolean): Promise<Redis> {
  const locate = target.kind === "sentinel" ? locateBySentinel(target) : locateInCluster(target, prefix);
  const primary = await Primary.find(locate, route);
  try {
    return (await open(target, await primary.connectionOptions(), patient)).once("end", () => primary.close());
  } catch (error) {
    primary.close();
    throw error;
  }
}

/** Opens the first of the URL's addresses that answers, whatever it turns out to be. */
async function openAny(target: Target, route: Route, patient?: boolean): Promise<{ redis: Redis; isCluster: boolean }> {
  const [address, ...others] = target.addresses;
  let redis: Redis | undefined;
  try {
    redis = await open(target, address ? route(address) : { path: target.socketPath }, patient);
    const info = await redis.info();
    if (infoField(info, "sentinel_masters")) throw isSentinel(target, info);
    return { redis, isCluster: address !== undefined && infoField(info, "cluster_enabled") === "1" };
  } catch (error) {
    redis?.disconnect();
    if (others.length === 0) throw error;
    return openAny({ ...target, addresses: others }, route, patient);
  }
}

function isSentinel(target: Target, info: string): PurserError {
  const names = [...info.matchAll(/^master\d+:name=([^,]+)/gm)].map(([, name]) => name);
  const urls = (names.length > 0 ? names : ["<primary-name>"]).map(
    (name) => `redis${target.isTls ? "s" : ""}+sentinel://${placeOf(target)}/${name}`,
  );
  return new PurserError(
    "invalid_redis_url",
    `${placeOf(target)} is a sentinel. Write the Redis URL as ${urls.join(" or ")}, and list the other sentinels after it, with commas.`,
  );
}

function unreachable(target: Target, cause: unknown, prefix?: string): PurserError {
  if (cause instanceof PurserError) return cause;
  const reason = reasonOf(cause);
  if (REFUSAL.test(reason) && !/sentinel \S+ NOPERM/.test(reason)) return forbidden(reason, prefix);
  const remedy = REMEDIES.find(([pattern]) => pattern.test(reason))?.[1] ?? "Start it, or correct the Redis URL.";
  return new PurserError("redis_unreachable", `Cannot use Redis at ${placeOf(target)} (${reason}). ${remedy}`);
}

/** Connects to the node that holds the keys with this prefix, and follows it through failovers and moves of its slot. */
export async function connectRedis(url: string, prefix: string, { patient }: ConnectionOptions = {}): Promise<Redis> {
  const target = parseRedisUrl(url);
  const route = await routeOf(target);
  try {
    if (target.kind === "server") {
      const { redis, isCluster } = await openAny(target, route, patient);
      if (!isCluster) return redis;
      redis.disconnect();
    }
    return await openPrimary(target, route, prefix, patient);
  } catch (error) {
    throw unreachable(target, error, prefix);
  }
}

/** Visits every node that could hold a fleet: the one primary, or each of a cluster's. */
export async function onEachPrimary(url: string, visit: (redis: Redis) => Promise<void>): Promise<void> {
  const target = parseRedisUrl(url);
  const route = await routeOf(target);
  const use = (redis: Redis): Promise<void> => visit(redis).finally(() => redis.disconnect());
  try {
    if (target.kind === "sentinel") return await use(await openPrimary(target, route, ""));
    const { redis, isCluster } = await openAny(target, route);
    if (!isCluster) return await use(redis);
    const shards = await readShards(redis, redis.options as Address).finally(() => redis.disconnect());
    const primaries = new Map(shards.flatMap((nodes) => nodes.slice(0, 1)).map((node) => [formatAddress(node), node]));
    for (const node of primaries.values()) await use(await open(target, route(node)));
  } catch (error) {
    throw unreachable(target, error);
  }
}
