import { type Command, Option } from "commander";
import { flags } from "../flags.js";
import { add } from "./add.js";
import { apiPort } from "./serving.js";

/** For the processes of a command that stops with its own runs. */
const oneOff = (): Option => new Option("--one-off").hideHelp();

export function addProcesses(program: Command): void {
  add(program, "up <fleet>", "run a worker per role, a supervisor, a watchdog and the API", [
    apiPort(),
    flags.mcp(),
    flags.a2a(),
    flags.grace(),
    new Option("--watch", "reload when the fleet's module, or a file that it imports or reads, is saved"),
  ]).action(async (path, options) => (await import("../commands/up.js")).up(path, options));
  add(program, "worker <fleet>", "run one worker process", [
    flags.role(),
    flags.grace(),
    oneOff(),
    new Option("--watched").hideHelp(),
    ...flags.metrics(),
  ]).action(async (path, options) => (await import("../commands/worker.js")).worker(path, options));
  add(program, "supervisor", "enforce deadlines, end stuck runs, delete old ones", [
    new Option("--archive <dir>", "export each run to this folder before deleting it (default: none)").env(
      "PURSER_ARCHIVE",
    ),
    oneOff(),
    flags.fleet(),
    ...flags.metrics(),
  ]).action(async (options) => (await import("../commands/supervisor.js")).supervisor(options));
  add(program, "watchdog", "find deadlocks and message loops, and give warnings", [
    flags.fleet(),
    ...flags.metrics(),
  ]).action(async (options) => (await import("../commands/watchdog.js")).watchdog(options));
}
