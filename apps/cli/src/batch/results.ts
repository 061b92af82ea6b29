import { appendFileSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { jsonLine } from "@purser/control/printable";
import type { Journal } from "./journal.js";
import { type Job, readJobs } from "./lines.js";
import { invalid, type Outcome } from "./outcome.js";

/** How the lines of the input stand. */
export interface Tally {
  lines: number;
  /** The lines that have a result, by its stop reason. */
  ended: Partial<Record<Outcome["stopReason"], number>>;
  /** How many of those have an earlier run's answer. Absent if none has. */
  reused?: number;
}

export function countEnded({ ended }: Tally): number {
  return Object.values(ended).reduce((sum, count) => sum + count, 0);
}

/** The results file. It is only a view of the journal, so no harm that comes to it loses anything. */
export class Results {
  tally: Tally = { lines: 0, ended: {} };

  constructor(
    readonly path: string,
    private readonly inputPath: string,
    private readonly journal: Journal,
  ) {}

  /** Writes it afresh: a row for each line that has a result, in the input's order and by its present number. */
  async rebuild(onJob?: (job: Job) => void): Promise<void> {
    this.tally = { lines: 0, ended: {} };
    const draft = `${this.path}.partial`;
    await writeFile(draft, this.rows(onJob), { flush: true, mode: 0o600 });
    await rename(draft, this.path);
  }

  add(line: number, outcome: Outcome): void {
    this.count(outcome, 1);
    appendFileSync(this.path, jsonLine({ line, ...outcome }));
  }

  count({ stopReason, reused }: Outcome, change: number): void {
    if (reused) this.tally.reused = (this.tally.reused ?? 0) + change;
    this.tally.ended[stopReason] = (this.tally.ended[stopReason] ?? 0) + change;
  }

  private async *rows(onJob?: (job: Job) => void): AsyncGenerator<string> {
    for await (const job of readJobs(this.inputPath)) {
      this.tally.lines++;
      if ("key" in job) onJob?.(job);
      if ("key" in job && this.journal.open.has(job.key)) continue;
      const outcome = "key" in job ? this.journal.endingOf(job.key)?.outcome : invalid(job.error);
      if (!outcome) continue;
      this.count(outcome, 1);
      yield jsonLine({ line: job.line, ...outcome });
    }
  }
}
