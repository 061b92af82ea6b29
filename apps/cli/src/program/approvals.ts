import { type Command, Option } from "commander";
import { flags } from "../flags.js";
import { add } from "./add.js";

export function addApprovals(program: Command): void {
  const decision = (): Option[] => [
    new Option("--answer <text>", "for an agent's question: your answer in words"),
    flags.by(),
    flags.reason(),
    flags.fleet(),
  ];
  add(program, "approvals", "list the questions that await a person", [
    new Option("--run <id>", "only this run's"),
    new Option("--decided", "list the latest 100 that have been closed, in place of the open ones").conflicts("run"),
    flags.ofTenant(),
    flags.json(),
    flags.fleet(),
  ]).action(async (options) => (await import("../commands/approvals.js")).approvals(options));
  add(program, "approve <id>", "answer a question with yes", [
    new Option(
      "--result <json>",
      "a conflict's conclusion, an interrupted call's result, or a budget to add",
    ).conflicts("retry"),
    new Option("--args <json>", "for a tool's call: the arguments to make it with").conflicts(["result", "retry"]),
    new Option("--retry", "for an interrupted call: make it again"),
    ...decision(),
  ]).action(async (id, options) => (await import("../commands/decide.js")).approve(id, options));
  add(program, "reject <id>", "answer a question with no", decision()).action(async (id, options) =>
    (await import("../commands/decide.js")).reject(id, options),
  );
}
