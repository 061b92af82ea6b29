import { readFile, writeFile } from "node:fs/promises";
import { type Client, file, PurserError, type RunResult } from "purser";
import { chooseModel, type ModelOptions } from "../common/model.js";
import { fleetBeside, type Stage } from "../common/story.js";
import { paragraph, type Screen } from "../common/terminal.js";
import { SAMPLE } from "./sample.js";

export interface DemoOptions extends ModelOptions {
  csv?: string;
  question?: string;
  out?: string;
}

let out: string | undefined;

export async function prepare(options: DemoOptions = {}): Promise<Stage & { files: ReturnType<typeof file>[] }> {
  const { csv, question } = options;
  const env = chooseModel("ANALYST", options);
  if (question !== undefined && !env.ANALYST_MODEL)
    throw new PurserError("missing_option", "Only a model can answer --question. Pass --model too.");
  const data =
    csv === undefined
      ? Buffer.from(SAMPLE)
      : await readFile(csv).catch(({ code }) => {
          throw new PurserError(
            "invalid_input",
            `--csv ${JSON.stringify(csv)} cannot be read (${code}). Give a CSV file.`,
          );
        });
  out = options.out;
  const notes = [
    csv === undefined && "Charting a sample. Pass --csv for your own.",
    !env.ANALYST_MODEL && "No model is called: a stand-in adds up the last column of numbers.",
  ].filter((note) => note !== false);
  const files = [file({ data, mediaType: "text/csv", filename: "data.csv" })];
  return { fleetUrl: fleetBeside(import.meta.url), role: "analyst", input: question, files, env, notes };
}

/** Only a file that `--out` names is replaced. */
async function save(chart: Uint8Array, runId: string): Promise<string> {
  const path = out ?? `chart-${runId}.svg`;
  await writeFile(path, chart).catch(({ code }) => {
    throw new PurserError("invalid_input", `${JSON.stringify(path)} cannot be written (${code}). Pass another --out.`);
  });
  return path;
}

export async function report(
  result: RunResult,
  screen: Screen,
  _: unknown,
  artifacts: Client["artifacts"],
): Promise<string> {
  const show = (text: string): string => text.replace(/[^\n]+/g, (line) => paragraph([{ text: line }], 0, screen));
  if (result.error) return show(`The run ended as ${result.stopReason}. ${result.error.message}\n`);
  const { summary, chart } = result.output as { summary: string; chart: string };
  return show(`${summary}\n\nThe chart is in ${await save(await artifacts.get<Uint8Array>(chart), result.runId)}\n`);
}
