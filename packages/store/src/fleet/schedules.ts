import {
  type CheckedSchedule,
  digest,
  MAX_SCHEDULES,
  PurserError,
  type ScheduleStatus,
  type Tick,
  ticksOf,
} from "@purser/core";
import type { JsonText } from "../agent/steps.js";
import { unlessRefused } from "../sealing/errors.js";
import { openSchedule } from "../sealing/lasting.js";
import type { Store } from "../store.js";

/** See schedules.lua. */
export interface StoredSchedule {
  id: string;
  name: string;
  spec: CheckedSchedule;
  source: ScheduleStatus["source"];
  revision: number;
  through: number;
  nextAt?: number;
  pending?: { at: number; spec: CheckedSchedule; salt: string };
  lastRun?: string;
  ticks: Tick[];
}

export interface GivenSchedule {
  id: string;
  name: string;
  role: string;
  spec: JsonText;
  timing: string;
}

export function scheduleId(name: string, tenant: string | undefined): string {
  return `${digest([tenant])}.${name}`;
}

export function givenSchedule(name: string, spec: CheckedSchedule): GivenSchedule {
  const { role, tenant, cron, timezone } = spec;
  return { id: scheduleId(name, tenant), name, role, spec: JSON.stringify(spec), timing: digest([cron, timezone]) };
}

function isDefined(name: string): PurserError {
  return new PurserError(
    "schedule_defined",
    `The schedule "${name}" is in the fleet's definition. Change it there and deploy, or use another name.`,
  );
}

export async function setSchedule({ home }: Store, name: string, spec: CheckedSchedule): Promise<void> {
  const status = await home.commit("setSchedule", { ...givenSchedule(name, spec), most: MAX_SCHEDULES });
  if (status === "defined") throw isDefined(name);
  if (status === "set") return;
  const owner = spec.tenant === undefined ? "The fleet" : "This tenant";
  throw new PurserError("too_many_schedules", `${owner} has ${MAX_SCHEDULES} schedules already. Delete one first.`);
}

/** False if there was none. */
export async function deleteSchedule({ home }: Store, name: string, tenant: string | undefined): Promise<boolean> {
  const id = scheduleId(name, tenant);
  const { schedule } = await home.raw("readSchedule", { id });
  if ((await home.commit("deleteSchedule", { id })) === "defined") throw isDefined(name);
  return schedule !== undefined;
}

/** One tenant's, or else all, after the first `skip`. One that cannot be opened is reported, and hides no other. */
export async function* listSchedules(store: Store, tenant?: string, skip = 0): AsyncGenerator<ScheduleStatus> {
  const { home } = store;
  const within = tenant === undefined ? "" : scheduleId("", tenant);
  const [from, to] = [`(${within}`, `(${within}~`];
  const key = `${home.prefix}schedules:ids`;
  const [first] = skip > 0 ? await home.read(home.redis.zrangebylex(key, from, to, "LIMIT", skip - 1, 1)) : [within];
  for (let after = first; after !== undefined; ) {
    const page = await home.raw("listSchedules", { within, after });
    if (page.length === 0) return;
    const last: string | undefined = page.at(-1)?.id;
    after = last === after ? undefined : last;
    for (const stored of page) {
      const opened = unlessRefused(
        () => openSchedule(home.keys, stored),
        ({ message }) =>
          void store.report(
            `The schedule ${JSON.stringify(stored.id.slice(stored.id.indexOf(".") + 1))} is left out. ${message}`,
          ),
      );
      if (!opened?.id.startsWith(within)) continue;
      const { name, spec, source, through, nextAt, pending, ticks } = opened;
      yield { name, ...spec, source, nextAt: pending?.at ?? nextAt ?? ticksOf(spec)(through), ticks };
    }
  }
}

export async function listScheduleIds({ home }: Store): Promise<string[]> {
  return home.read(home.redis.zrange(`${home.prefix}schedules:ids`, "0", "-1"));
}

export async function hasSchedules({ home }: Store): Promise<boolean> {
  return (await home.read(home.redis.exists(`${home.prefix}schedules:ids`))) === 1;
}
