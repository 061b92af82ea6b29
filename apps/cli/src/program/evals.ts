import { type Command, InvalidArgumentError, Option } from "commander";
import { flags, toList, toOneName } from "../flags.js";
import { add } from "./add.js";
import { eachRun, like, toConcurrency } from "./runs.js";
import { shareUpTo } from "./studies.js";

const MAX_REPEATS = 100;

function toRepeats(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_REPEATS) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from 1 to ${MAX_REPEATS}.`);
}

const one = (usage: string, help: string): Option => new Option(usage, help).argParser(toOneName);

function evalOptions(): Option[] {
  const share = (usage: string, help: string): Option =>
    new Option(usage, help).argParser(shareUpTo(1, "Write a share from 0 to 1, such as 0.05 or 5%."));
  return [
    one("--input <file>", "the cases, one JSON object a line").makeOptionMandatory(),
    new Option(
      "--scorer <module>",
      "its default export takes a case and a result, and gives a boolean or 0 to 1; repeatable (default: with no judge, the output must equal `expected`)",
    ).argParser(toList),
    one("--judge <model>", "one of the fleet's models, to pass or fail each output (default: none)"),
    one("--rubric <text>", "what the judge is to ask of every output (default: that it agrees with `expected`)"),
    new Option("--repeat <count>", "runs of each case").argParser(toRepeats).default(1),
    one("--baseline <file>", "a saved result to compare with (default: none)"),
    one("--save <file>", "save the result, unless it is incomplete or a regression (default: none)"),
    share(
      "--tolerance <share>",
      "how far a mean score may fall, and the share of runs that may fail (default: no case may get worse, and no run fail)",
    ),
    share("--min-score <share>", "the least mean score that passes (default: none)"),
    like(flags.tokens(), "--tokens <count>", "the whole eval's budget in tokens, with its judge (default: no limit)"),
    like(flags.usd(), "--usd <dollars>", "the whole eval's budget in dollars, with its judge (default: no limit)"),
    like(flags.tokens(), "--run-tokens <count>", "each run's budget in tokens (default: a share of --tokens)"),
    like(flags.usd(), "--run-usd <dollars>", "each run's budget in dollars (default: a share of --usd)"),
    ...eachRun(),
    new Option("--concurrency <count>", "runs at once").argParser(toConcurrency).default(8),
    one("--out <file>", "a row for each run (default: NAME.eval.jsonl, beside the cases)"),
    new Option("--resume", "keep the runs, and the spend, of the last eval of this file"),
    flags.json(),
    flags.fleet(),
  ];
}

export function addEvals(program: Command): void {
  add(program, "eval [fleet] [role]", "score a role on a file of cases, and fail on a regression", evalOptions())
    .usage("[fleet] <role> --input <file> [options]")
    .action(async (first, second, options) => {
      const [path, role] = second === undefined ? [undefined, first] : [first, second];
      return (await import("../commands/eval.js")).evaluate(path, role, options);
    });
  add(program, "save-case <run>", "add a run to a file of cases, with its output as the expected one", [
    one("--to <file>", "the file of cases (default: cases.jsonl)"),
    one("--id <name>", "the case's name (default: the run's id)"),
    flags.fleet(),
  ]).action(async (id, options) => (await import("../commands/save-case.js")).saveCase(id, options));
}
