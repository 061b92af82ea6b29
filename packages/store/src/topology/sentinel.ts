import { type Address, formatAddress, type Target } from "../connection/redis-url.js";
import { infoField, reasonOf } from "./dial.js";
import type { Locate, Probes } from "./probes.js";

/** Asks the sentinels in turn, and believes the first whose answer says itself that it is a primary. */
export function locateBySentinel({ addresses, primaryName = "", credentials, options }: Target): Locate {
  const sentinelCredentials = { username: options.sentinelUsername, password: options.sentinelPassword };
  let sentinels = addresses;
  let known: Address | undefined;

  async function primaryNamedBy(sentinel: Address, probes: Probes): Promise<Address> {
    const reply = await probes.ask(sentinel, sentinelCredentials, (redis) =>
      redis.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", primaryName),
    );
    if (!Array.isArray(reply)) throw new Error(`it watches no primary named "${primaryName}"`);
    return { host: reply[0], port: Number(reply[1]) };
  }

  async function confirm(primary: Address, probes: Probes): Promise<void> {
    const info = await probes.ask(primary, credentials, (redis) => redis.info("replication"));
    if (infoField(info, "role") !== "master") throw new Error("it is a replica");
  }

  return async (probes) => {
    const problems = new Map<string, string>();
    const attempt = <Result>(who: string, action: () => Promise<Result>): Promise<Result | undefined> | undefined =>
      problems.has(who) ? undefined : action().catch((error) => void problems.set(who, reasonOf(error)));
    const isPrimary = (node: Address): Promise<boolean | undefined> | undefined =>
      attempt(`primary ${formatAddress(node)}`, () => confirm(node, probes).then(() => true));

    for (const sentinel of sentinels) {
      const primary = await attempt(`sentinel ${formatAddress(sentinel)}`, () => primaryNamedBy(sentinel, probes));
      if (!primary) continue;
      known = primary;
      if (!(await isPrimary(primary))) continue;
      // Sentinels hear of a failover at different times, so keeping to one avoids going back and forth.
      sentinels = [sentinel, ...sentinels.filter((other) => other !== sentinel)];
      return primary;
    }
    // The loss of every sentinel is no reason to leave a primary that works.
    if (known && (await isPrimary(known))) return known;
    throw new Error([...problems].map(([who, reason]) => `${who}: ${reason}`).join("; "));
  };
}
