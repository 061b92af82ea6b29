import { accessSync, constants, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { PurserError } from "@purser/core";
import { z } from "zod";
import { whyUnread } from "../input.js";
import type { Grader } from "./graders.js";

const FORMAT = 1;

const savedSchema = z
  .object({
    format: z.literal(FORMAT),
    role: z.string(),
    /** Each one's hash, by name. */
    scorers: z.record(z.string(), z.string()),
    cases: z.array(
      z.object({
        id: z.string(),
        hash: z.string(),
        scores: z.record(z.string(), z.array(z.number().min(0).max(1)).min(1)),
        cost: z.object({ tokens: z.number(), usd: z.number() }),
      }),
    ),
  })
  .refine(({ scorers, cases }) => {
    const names = Object.keys(scorers);
    return names.length > 0 && cases.every(({ scores }) => names.every((name) => Object.hasOwn(scores, name)));
  });

/** A saved result. It has no input or output, so it can be committed. */
export type Baseline = Omit<z.infer<typeof savedSchema>, "format">;

function read(flag: string, path: string, remedy: string): Baseline {
  const refusal = (problem: string): PurserError => new PurserError("invalid_option", `${flag} "${path}" ${problem}`);
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw refusal(`${whyUnread(error as NodeJS.ErrnoException)}. ${remedy}`);
  }
  if (Object(value).format > FORMAT) throw refusal("was saved by a later version of Purser. Upgrade Purser.");
  const { data } = savedSchema.safeParse(value);
  if (data) return data;
  throw refusal(`is not a saved result of an eval. ${remedy}`);
}

/** Refuses one with a scorer that this eval lacks, since a regression in that score would pass unseen. */
export function readBaseline(path: string, graders: Grader[]): Baseline {
  const remedy = "To make one, run the eval with --save in place of --baseline.";
  const baseline = read("--baseline", path, remedy);
  const lacking = Object.keys(baseline.scorers).find((name) => !graders.some((grader) => grader.name === name));
  if (lacking === undefined) return baseline;
  throw new PurserError(
    "invalid_option",
    `--baseline "${path}" has scores from "${lacking}", and this eval has no such scorer. Give the same scorers, or save a new baseline.`,
  );
}

/** Before any run: only a saved result is ever overwritten. */
export function checkSavePath(path: string): void {
  if (existsSync(path)) read("--save", path, "Give another path, or delete it.");
  mkdirSync(dirname(path), { recursive: true });
  accessSync(dirname(path), constants.W_OK);
}

/** A case to a line, so that a diff shows which ones changed. */
export function saveBaseline(path: string, { cases, ...head }: Baseline): void {
  const lines = cases.map((one) => JSON.stringify(one)).join(",\n");
  const text = `${JSON.stringify({ format: FORMAT, ...head }).slice(0, -1)},"cases":[\n${lines}\n]}\n`;
  writeFileSync(`${path}.partial`, text, { flush: true });
  renameSync(`${path}.partial`, path);
}
