import { type Fleet, findAgent, PurserError, unknownRoleError } from "@purser/core";
import { catchSignals } from "@purser/service";
import { codeOf, readRegistry } from "@purser/store/fleet/registry";
import type { FleetFlags } from "../flags.js";
import { locateFleet, openStore } from "../redis.js";
import { openSession, type Session } from "../session.js";
import { say } from "../terminal.js";

/** Where a command's runs are done. */
export interface Target {
  fleet: string;
  /** Absent if the command was given no module. */
  definition?: Fleet;
  /** The roles that runs are started at. */
  roles: string[];
  /** The hash of the module's code, which need not be what is registered. */
  code?: string;
  /** There is nothing if a signal comes first. */
  open(): Promise<(Pick<Session, "store" | "signals" | "stop"> & Partial<Pick<Session, "screen">>) | undefined>;
}

/** For a command whose arguments are `[fleet] <role>`. */
export function requireRole(command: string, path: string | undefined, role: string | undefined): string {
  if (role !== undefined && (path !== undefined || !/\.[cm]?[jt]s$/i.test(role))) return role;
  throw new PurserError("invalid_option", `The role is missing. Write: purser ${command} [fleet] <role> --input FILE`);
}

/** The fleet in the module at `path`, whose processes `open` starts; or with no path, one that is running. */
export async function findTarget(
  path: string | undefined,
  needed: string[],
  flags: FleetFlags,
  subject = "The batch",
): Promise<Target> {
  if (path !== undefined) {
    const fleet = await (await import("@purser/worker")).inspectFleet(path);
    for (const role of needed) findAgent(fleet, role, subject);
    const open = (): Promise<Session | undefined> =>
      openSession({ fleet, path, roles: needed, decider: "elsewhere" }, flags);
    return { fleet: fleet.name, definition: fleet, roles: needed, code: codeOf(fleet), open };
  }
  const { fleet, redisUrl } = await locateFleet(flags);
  const store = await openStore(fleet, redisUrl);
  const roles = (await readRegistry(store))?.registry.roles;
  const missing = needed.find((role) => roles && !Object.hasOwn(roles, role));
  if (!roles) say(`No worker of "${fleet}" has started yet. The runs wait for one, and are checked then.`);
  else if (missing !== undefined) throw unknownRoleError(subject, missing, Object.keys(roles));
  return { fleet, roles: needed, open: async () => ({ store, signals: catchSignals(), stop: async () => {} }) };
}
