import { type Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_BUDGET, flags, toExact, toList, toOneName } from "../flags.js";
import { add } from "./add.js";
import { eachRun, like, toConcurrency } from "./runs.js";

const REPLAY_BUDGET = "(default: no limit; with neither budget, the original's)";

function toCount(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Write a whole number from 1 to 999999999.");
}

/** Reads `0.2`, `20%` or `2e-1`. */
export function shareUpTo(most: number, remedy: string): (text: string) => number {
  return (text) => {
    const [, digits, percent] = /^(\d*\.?\d+(?:e-\d+)?)(%?)$/.exec(text) ?? [];
    const share = digits === undefined ? Number.NaN : toExact(digits) / (percent ? 100 : 1);
    if (share <= most) return share;
    throw new InvalidArgumentError(remedy);
  };
}

function replayOptions(): Option[] {
  return [
    new Option(
      "--live <role>",
      "a role whose models and read tools are really called; repeatable (default: none)",
    ).argParser(toList),
    new Option("--from <seq>", "all is live once this envelope has been written (default: never)").argParser(toCount),
    new Option(
      "--allow <tool>",
      "a tool with effects that is really called where live; repeatable (default: none)",
    ).argParser(toList),
    new Option("--out <file>", "also write the recording to a new file, for a test").argParser(toOneName),
    like(flags.tokens(), "--tokens <count>", `the replay's budget in tokens ${REPLAY_BUDGET}`),
    like(flags.usd(), "--usd <dollars>", `the replay's budget in dollars ${REPLAY_BUDGET}`),
  ];
}

function compareOptions(): Option[] {
  const needed = (usage: string, help: string): Option =>
    new Option(usage, help).argParser(toOneName).makeOptionMandatory();
  return [
    needed("--team <role>", "the role that leads the team"),
    needed("--single <role>", "the role that works alone"),
    needed("--input <file>", "the tasks, one JSON value a line"),
    needed("--scorer <module>", "its default export takes a task and a result, and gives a boolean or 0 to 1"),
    new Option(
      "--input-field <name>",
      "the field of each task that the agents get (default: the whole task)",
    ).argParser(toOneName),
    new Option("--out <file>", "a row for each run (default: NAME.compare.jsonl, beside the tasks)"),
    like(flags.tokens(), "--run-tokens <count>", `each run's budget in tokens ${DEFAULT_BUDGET}`),
    like(flags.usd(), "--run-usd <dollars>", `each run's budget in dollars ${DEFAULT_BUDGET}`),
    ...eachRun(),
    new Option("--concurrency <count>", "tasks at once").argParser(toConcurrency).default(4),
  ];
}

function adviseOptions(): Option[] {
  return [
    new Option("--p <share>", "the share of the work that can be done in parallel").argParser(
      shareUpTo(1, "Write a share from 0 to 1, such as 0.2 or 20%."),
    ),
    new Option("--kappa <share>", "what each further agent adds, as a share of one agent's time").argParser(
      shareUpTo(Number.MAX_SAFE_INTEGER, "Write a share, 0 or more, such as 0.05 or 5%."),
    ),
    new Option("--n <count>", "the number of agents (default: the most that the run had at once)").argParser(toCount),
  ];
}

export function addStudies(program: Command): void {
  const study = (usage: string, summary: string, options: Option[]): Command =>
    add(program, usage, summary, [...options, flags.json(), flags.fleet()]);
  study("replay [fleet] [run]", "do a run again from its recordings, and show the first difference", replayOptions())
    .usage("[fleet] <run> [options]")
    .action(async (first, second, options) => {
      const [path, id] = second === undefined ? [undefined, first] : [first, second];
      return (await import("../commands/replay.js")).replay(path, id, options);
    });
  study("compare [fleet]", "score a team against a single agent, at the same budget", compareOptions()).action(
    async (path, options) => (await import("../commands/compare.js")).compare(path, options),
  );
  study("advise [run]", "say whether splitting pays, from figures, a run or its export", adviseOptions()).action(
    async (run, options) => (await import("../commands/advise.js")).advise(run, options),
  );
}
