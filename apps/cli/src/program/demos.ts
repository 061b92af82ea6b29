import { type Command, Option } from "commander";
import { DEMOS } from "../demos.js";
import { flags } from "../flags.js";
import { add } from "./add.js";

export function addDemos(program: Command): void {
  const demos = add(program, "demo [name]", "list the examples, or run one", [flags.json()])
    .usage("[name] [options]")
    .action(async (name, options) => (await import("../commands/demo-list.js")).listDemos(name, options));
  for (const { name, summary, options, hasModel } of DEMOS) {
    const own = Object.entries(options).map(([flag, help]) => new Option(flag, help));
    const budget = hasModel ? [flags.tokens(), flags.usd()] : [];
    add(demos, name, summary, [...own, ...budget, flags.json()]).action(async (_, command) =>
      (await import("../commands/demo.js")).demo(name, command.optsWithGlobals()),
    );
  }
}
