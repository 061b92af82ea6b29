import { type Command, Option } from "commander";
import { flags } from "../flags.js";
import { add } from "./add.js";
import { runFilters } from "./run-filters.js";

export function addReports(program: Command): void {
  const report = (): Option[] => [flags.json(), flags.fleet()];
  add(program, "runs", "list runs, newest first", [...runFilters(), ...report()]).action(async (options) =>
    (await import("../commands/runs.js")).runs(options),
  );
  add(program, "show <run>", "show a run's agents, spend and result", [
    new Option("--calls", "show instead every call of a model or a tool: request, reply, cost and time"),
    ...report(),
  ]).action(async (id, options) => (await import("../commands/show.js")).show(id, options));
  add(program, "log <run>", "print a run's envelopes, one JSON object a line", [
    new Option("--events", "print its events in their place"),
    ...report(),
  ]).action(async (id, options) => (await import("../commands/log.js")).log(id, options));
  add(program, "export <run>", "write a run's envelopes, ledger and result to a folder", [
    new Option("--out <dir>", "the folder to make (default: the run's id)"),
    ...report(),
  ]).action(async (id, options) => (await import("../commands/export.js")).exportCommand(id, options));
  add(program, "threads", "list threads, last active first", [flags.ofTenant(), ...report()]).action(async (options) =>
    (await import("../commands/threads.js")).threads(options),
  );
  add(program, "processes", "list the fleet's workers and other processes, with their load", report()).action(
    async (options) => (await import("../commands/processes.js")).processes(options),
  );
  add(program, "doctor", "check Redis, and audit the books of every run", [
    new Option("--sandbox", "check instead that this machine can run commands in a sandbox"),
    ...report(),
  ]).action(async (options) => (await import("../commands/doctor.js")).doctor(options));
}
