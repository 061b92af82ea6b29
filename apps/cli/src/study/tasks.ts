import { PurserError } from "@purser/core";
import { type Job, readJobs } from "../batch/lines.js";

export interface Task extends Job {
  /** Its place among the tasks, from 0. */
  index: number;
  /** The whole line, for the scorer. The agents get `input`. */
  whole: unknown;
}

export async function* readTasks(path: string, field: string | undefined): AsyncGenerator<Task> {
  let index = 0;
  for await (const job of readJobs(path)) {
    const refusal = (problem: string): PurserError =>
      new PurserError("invalid_input", `Line ${job.line} of "${path}": ${problem}`);
    if ("error" in job) throw refusal(job.error.message);
    const whole = job.input;
    if (field !== undefined && !(typeof whole === "object" && whole !== null && Object.hasOwn(whole, field))) {
      throw refusal(`It has no field "${field}". Add one, or correct --input-field.`);
    }
    const input = field === undefined ? whole : (whole as Record<string, unknown>)[field];
    yield { ...job, index: index++, input, whole };
  }
}

/** Reads them all, so that a bad line is found before anything is paid for. */
export async function countTasks(path: string, field: string | undefined): Promise<number> {
  let total = 0;
  for await (const _ of readTasks(path, field)) total++;
  if (total === 0) throw new PurserError("invalid_input", `"${path}" has no tasks. Put one JSON value on each line.`);
  return total;
}
