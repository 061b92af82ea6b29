import { appendFileSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { jsonLine } from "@purser/control/printable";
import type { Journal } from "../jobs/journal.js";
import { type Line, readLines } from "../jobs/lines.js";
import { invalid, type Outcome } from "../jobs/outcome.js";
import type { Tally } from "../jobs/progress.js";

/** The results file. It is only a view of the journal, so no harm that comes to it loses anything. */
export class Results {
  tally: Tally = { lines: 0, ended: {} };

  constructor(
    readonly path: string,
    private readonly inputPath: string,
    private readonly journal: Journal,
  ) {}

  /** Writes it afresh: a row for each line that has a result, in the input's order and by its present number. */
  async rebuild(onLine?: (line: Line) => void): Promise<void> {
    this.tally = { lines: 0, ended: {} };
    const draft = `${this.path}.partial`;
    await writeFile(draft, this.rows(onLine), { flush: true, mode: 0o600 });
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

  private async *rows(onLine?: (line: Line) => void): AsyncGenerator<string> {
    for await (const read of readLines(this.inputPath)) {
      this.tally.lines++;
      if ("key" in read) onLine?.(read);
      if ("key" in read && this.journal.open.has(read.key)) continue;
      const outcome = "key" in read ? this.journal.endingOf(read.key)?.outcome : invalid(read.error);
      if (!outcome) continue;
      this.count(outcome, 1);
      yield jsonLine({ line: read.line, ...outcome });
    }
  }
}
