import { PurserError } from "@purser/core";
import { type Line, readLines } from "../jobs/lines.js";

export interface Task extends Line {
  /** Its place among the tasks, from 0. */
  index: number;
  /** The whole line, for the scorer. The agents get `input`. */
  whole: unknown;
}

export function badLine(path: string, line: number, problem: string): PurserError {
  return new PurserError("invalid_input", `Line ${line} of "${path}": ${problem}`);
}

export async function* readTasks(path: string, field?: string): AsyncGenerator<Task> {
  let index = 0;
  for await (const read of readLines(path)) {
    const refusal = (problem: string): PurserError => badLine(path, read.line, problem);
    if ("error" in read) throw refusal(read.error.message);
    const whole = read.input;
    if (field !== undefined && !(typeof whole === "object" && whole !== null && Object.hasOwn(whole, field))) {
      throw refusal(`It has no field "${field}". Add one, or correct --input-field.`);
    }
    const input = field === undefined ? whole : (whole as Record<string, unknown>)[field];
    yield { ...read, index: index++, input, whole };
  }
}

/** Reads them all, so that a bad line is found before anything is paid for. */
export async function countTasks(path: string, field: string | undefined): Promise<number> {
  let total = 0;
  for await (const _ of readTasks(path, field)) total++;
  if (total === 0) throw new PurserError("invalid_input", `"${path}" has no tasks. Put one JSON value on each line.`);
  return total;
}
