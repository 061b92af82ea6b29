import { setTimeout as sleep } from "node:timers/promises";
import type { FileReport } from "./messages.js";
import { MISSING, stampOf } from "./stamp.js";

/** Polling sees renames, links, new folders and mounted volumes alike, on every system. */
const POLL_MS = 100;
/** Saves that come closer together than this are one change. */
const QUIET_MS = 200;
/** Each import is looked for in dozens of places. The one that failed the load is among the last. */
const MAX_MISSED = 500;

/** The files that one load of a fleet depends on, each with the stamp that it had then. */
export class Sources {
  private readonly stamps = new Map<string, string>();
  private readonly missed = new Set<string>();
  /** If the fleet's own writes counted, it could reload itself for ever. */
  private readonly written = new Set<string>();

  constructor(entry: string) {
    this.stamps.set(entry, stampOf(entry));
  }

  note(report: FileReport): void {
    if (report.kind === "missed") this.missed.add(report.path);
    else if (report.kind === "wrote") this.written.add(report.path);
    else if (!this.stamps.has(report.path)) this.stamps.set(report.path, report.stamp);
  }

  /** A load that failed stopped partway. The remedy may be a new file, or a save of one that only `earlier` reached. */
  widen(earlier: Sources | undefined): void {
    for (const path of [...this.missed].slice(-MAX_MISSED)) {
      this.note({ kind: "read", path, stamp: MISSING });
      // An import of "./a.js" also finds a.ts, by a way that is not reported.
      const typed = path.replace(/\.([cm]?)js(x?)$/, ".$1ts$2");
      this.note({ kind: "read", path: typed, stamp: stampOf(typed) });
    }
    for (const path of earlier?.stamps.keys() ?? []) this.note({ kind: "read", path, stamp: stampOf(path) });
    for (const path of earlier?.written ?? []) this.written.add(path);
  }

  /** Resolves with the files that have changed, once they have been left alone for a moment; with none if `signal` aborts. */
  async changed(signal: AbortSignal): Promise<string[]> {
    let last = "";
    while (!signal.aborted) {
      const changes = [...this.stamps].flatMap(([path, before]) => {
        const stamp = this.written.has(path) ? before : stampOf(path);
        return stamp === before ? [] : [{ path, stamp }];
      });
      const seen = JSON.stringify(changes);
      if (changes.length > 0 && seen === last) return changes.map(({ path }) => path);
      last = seen;
      await sleep(changes.length > 0 ? QUIET_MS : POLL_MS);
    }
    return [];
  }
}
