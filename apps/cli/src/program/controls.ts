import { type Command, Option } from "commander";
import { flags } from "../flags.js";
import { add } from "./add.js";

export function addControls(program: Command): void {
  const onePart = (): Option[] => [
    flags.part("role").conflicts(["tool", "model"]),
    flags.part("tool").conflicts("model"),
    flags.part("model"),
  ];
  add(program, "cancel <run>", "end a run, and abort its calls in flight", [flags.fleet()]).action(
    async (id, options) => (await import("../commands/cancel.js")).cancel(id, options),
  );
  const terminate = new Option("--terminate", "also end every run; only for the whole fleet");
  add(program, "kill", "pause the fleet, or one role, tool or model", [...onePart(), terminate, flags.fleet()]).action(
    async (options) => (await import("../commands/kill.js")).kill(options),
  );
  add(program, "resume", "turn a kill switch off", [...onePart(), flags.fleet()]).action(async (options) =>
    (await import("../commands/resume.js")).resume(options),
  );
  add(program, "breakers", "list the circuit breakers, or close them", [
    new Option("--reset", "close them"),
    flags.part("role"),
    flags.part("tool").conflicts("model"),
    flags.part("model"),
    flags.json(),
    flags.fleet(),
  ]).action(async (options) => (await import("../commands/breakers.js")).breakers(options));
  add(program, "standing", "show each role's record with the arbiter, and roles that collude", [
    flags.json(),
    flags.fleet(),
  ]).action(async (options) => (await import("../commands/standing.js")).standing(options));
  add(program, "tenant <name>", "show a tenant's spend and caps, or set its caps", [
    new Option("--caps <json>", `replaces all that were set so, as in '{"month":{"usd":200},"runs":50}'; {} sets none`),
    flags.json(),
    flags.fleet(),
  ]).action(async (name, options) => (await import("../commands/tenant.js")).tenant(name, options));
  add(program, "erase <tenant>", "cancel a tenant's runs, and delete all that it has", [
    new Option("--yes", "confirms it: this cannot be undone"),
    flags.json(),
    flags.fleet(),
  ]).action(async (tenant, options) => (await import("../commands/erase.js")).erase(tenant, options));
  add(program, "replicas [count]", "show or set how many Redis replicas each write waits for", [
    flags.json(),
    flags.fleet(),
  ]).action(async (count, options) => (await import("../commands/replicas.js")).replicas(count, options));
  add(program, "seal", "put threads, memories, artifacts and schedules under the first of PURSER_KEYS", [
    flags.json(),
    flags.fleet(),
  ]).action(async (options) => (await import("../commands/seal.js")).seal(options));
  add(program, "shards [count]", "list the fleet's shards, or raise their number", [
    new Option("--at-least", "if the fleet has more than this count, leave it so and succeed"),
    flags.json(),
    flags.fleet(),
  ]).action(async (count, options) => (await import("../commands/shards.js")).shards(count, options));
}
