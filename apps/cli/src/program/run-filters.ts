import { InvalidArgumentError, Option } from "commander";
import { flags, toOneName } from "../flags.js";
import { like } from "./runs.js";

function toLimit(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Write a whole number, 1 or more.");
}

/** The options of `purser runs`. The store checks their values, so that `--help` need not load it. */
export function runFilters(): Option[] {
  const only = (usage: string, help: string): Option => new Option(usage, `only ${help}`).argParser(toOneName);
  return [
    only("--since <time>", "those started at this time or later: 2030-01-31T09:00Z, or how long ago, as in 2h"),
    only("--until <time>", "those started before this time"),
    only("--state <state>", "those that are queued, running, paused, parked or ended; or live, for any but ended"),
    only("--stop-reason <reason>", "those that ended so, such as failed or budget_exhausted"),
    only("--role <role>", "those that began at this role"),
    flags.ofTenant(),
    only("--thread <name>", "this thread's"),
    only("--id <digits>", "those whose id begins so"),
    like(flags.usd(), "--min-usd <dollars>", "only those that have spent at least this"),
    like(flags.usd(), "--max-usd <dollars>", "only those that have spent at most this"),
    new Option("--limit <count>", "list at most this many (default: all)").argParser(toLimit),
  ];
}
