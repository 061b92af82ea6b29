import { type Command, Option } from "commander";
import { flags } from "../flags.js";
import { add } from "./add.js";

export function addTimed(program: Command): void {
  add(program, "schedules [name]", "list the schedules, or show what came of one's last ticks", [
    flags.ofTenant(),
    flags.json(),
    flags.fleet(),
  ]).action(async (name, options) => (await import("../commands/schedules.js")).schedules(name, options));
  add(program, "schedule <name> <role>", "add a schedule, or replace one", [
    new Option("--cron <pattern>", 'when, such as "0 7 * * 1-5"').makeOptionMandatory(),
    new Option("--timezone <name>", "an IANA name (default: UTC)"),
    new Option("--allow-overlap", "start a run even if the last one has not ended"),
    flags.input(),
    new Option("--context <json>", "an object that is added to each run's context (default: none)"),
    flags.tokens(),
    flags.usd(),
    flags.timeout(),
    flags.tenant(),
    flags.fleet(),
  ]).action(async (name, role, options) => (await import("../commands/schedules.js")).schedule(name, role, options));
  add(program, "unschedule <name>", "delete a schedule; its runs go on", [flags.ofTenant(), flags.fleet()]).action(
    async (name, options) => (await import("../commands/schedules.js")).unschedule(name, options),
  );
  add(program, "webhooks [name]", "list the webhooks and their failed deliveries, or send those again", [
    new Option("--resend [id]", "try the failed deliveries now, or the one with this id"),
    new Option("--discard [id]", "delete the named webhook's failed deliveries, or the one with this id").conflicts(
      "resend",
    ),
    flags.json(),
    flags.fleet(),
  ]).action(async (name, options) => (await import("../commands/webhooks.js")).webhooks(name, options));
}
