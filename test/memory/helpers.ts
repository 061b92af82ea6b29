import { type Context, defineAgent, defineMemory } from "purser";
import { type FleetSettings, launch } from "../support/in-process.js";
import { outputOf } from "../support/team.js";

export const ROLES = ["boss", "clerk", "temp"];

/** A fleet whose roles all have one memory. `as` runs a function as one of them, in a run of its own. */
export async function withMemory(options = {}, settings: FleetSettings = {}) {
  const notes = defineMemory({ name: "notes", scope: "tenant", ...options });
  const jobs: ((memory, ctx: Context) => unknown)[] = [];
  const agents = ROLES.map((role) =>
    defineAgent({ role, memory: [notes], run: (ctx, job) => jobs[job](ctx.memory(notes), ctx) }),
  );
  const fleet = await launch(agents, settings);
  const begin = (role, job, start = { tenant: "acme" }) => fleet.client.start(role, jobs.push(job) - 1, start);
  return {
    ...fleet,
    notes,
    begin,
    as: (...args) => outputOf(begin(...args)),
    acme: fleet.client.memory("notes", { tenant: "acme" }),
  };
}

export const keysOf = (hits) => hits.map(({ key }) => key);
