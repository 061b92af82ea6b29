import { type Command, Option } from "commander";
import { flags, JUDGE_TOKENS, toOneName } from "../flags.js";
import { add } from "./add.js";
import { like } from "./runs.js";

const JUDGE_BUDGET = `(default: no limit; with neither budget, ${JUDGE_TOKENS} tokens)`;

export function addAnalysis(program: Command): void {
  add(program, "analyze <log> [fleet]", "explain a run, an exported folder, or a log of any system (- for stdin)", [
    new Option("--format <format>", "what the log holds (default: told from its first lines)").choices([
      "envelopes",
      "chat",
      "otlp",
    ]),
    new Option(
      "--messages-field <name>",
      "the field that holds a chat's messages (default: messages, or history)",
    ).implies({ format: "chat" }),
    new Option("--mermaid", "print the graph of agents as a Mermaid flowchart").conflicts(["json", "judge"]),
    new Option("--judge <model>", "one of the fleet's models, to narrow the suspects (default: none)").argParser(
      toOneName,
    ),
    like(flags.tokens(), "--tokens <count>", `the judge's budget in tokens ${JUDGE_BUDGET}`),
    like(flags.usd(), "--usd <dollars>", `the judge's budget in dollars ${JUDGE_BUDGET}`),
    flags.json(),
    flags.fleet(),
  ]).action(async (log, path, options) => (await import("../commands/analyze.js")).analyze(log, path, options));
}
