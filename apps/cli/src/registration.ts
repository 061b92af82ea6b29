import { type Fleet, PurserError } from "@purser/core";
import { isRegisteredByDeploy, readRegistry, register } from "@purser/store/fleet/registry";
import type { Store } from "@purser/store/store";
import { say } from "./terminal.js";

/**
 * Before a command starts workers of its own, for runs of `roles`. They leave a deployed fleet's registration alone.
 * A folder's private Redis has only that folder's code, so there the newest edit counts, even after `purser up`.
 */
export async function settleRegistration(
  store: Store,
  fleet: Fleet,
  roles: readonly string[],
  isPrivate: boolean,
): Promise<void> {
  if (!(await isRegisteredByDeploy(store))) return;
  if (isPrivate) {
    const { describeFleet } = await import("@purser/engine");
    return register(store, fleet, describeFleet(fleet), { isOneOff: true, isPrivate });
  }
  const deployed = Object.keys((await readRegistry(store))?.registry.roles ?? {});
  const missing = roles.find((role) => !deployed.includes(role));
  const remedy = "To try other code, give the fleet another name. To deploy this code, use `purser register`.";
  if (missing !== undefined) {
    throw new PurserError(
      "unknown_role",
      `The fleet "${fleet.name}" that is deployed on this Redis has no role "${missing}" (it has: ${deployed.join(", ")}). ${remedy}`,
    );
  }
  say(
    `The fleet "${fleet.name}" is deployed on this Redis. Its registered limits and caps apply, and its workers and this command's take turns of each other's runs. ${remedy}`,
  );
}
