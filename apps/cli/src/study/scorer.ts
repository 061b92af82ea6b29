import { Console } from "node:console";
import { PurserError, type RunResult } from "@purser/core";
import { importDefault } from "@purser/worker";

/** Throws if the user's function does, or gives anything but a score. */
export type Scorer = (task: unknown, result: RunResult) => Promise<number>;

export async function loadScorer(path: string): Promise<Scorer> {
  // What a scorer prints must not end up in the report.
  globalThis.console = new Console(process.stderr);
  const refusal = (problem: string): PurserError => new PurserError("invalid_option", `--scorer "${path}" ${problem}`);
  const score = await importDefault(path, refusal);
  if (typeof score !== "function") throw refusal("exports no function. Write `export default (task, result) => …`.");

  return async (task, result) => {
    if (result.stopReason !== "done") return 0;
    // Copies, so that what it does to them is not there for the next run or scorer.
    const given: unknown = await score(structuredClone(task), structuredClone(result));
    if (typeof given === "boolean" || (typeof given === "number" && given >= 0 && given <= 1)) return Number(given);
    const shown = typeof given === "number" || given == null ? given : `a value of type ${typeof given}`;
    throw new Error(`It gave ${shown}, and must give a boolean or a number from 0 to 1.`);
  };
}
