import { resolve } from "node:path";
import { type Child, type StopOptions, startChild, stopChildren } from "../processes/child.js";
import { environmentOf, type Surroundings } from "../processes/group.js";
import type { Go, Outline, Report } from "./messages.js";
import { Sources } from "./sources.js";

export interface GenerationOptions extends Surroundings, StopOptions {
  /** Of the fleet's module. */
  path: string;
  onLine(line: string): void;
}

/** One load of the fleet's code. One worker has all the roles, so the code that was seen to load is the code that serves. */
export class Generation {
  readonly sources: Sources;
  /** Rejects, with the reason, if the fleet does not load. */
  readonly loaded: Promise<Outline>;
  /** How it ended, in words. */
  readonly ended: Promise<string>;
  private readonly child: Child;
  private leaseMs = 0;
  private mayHaveTurns = false;
  private onDraining = (): void => {};
  private stopped: Promise<void> | undefined;

  constructor(private readonly options: GenerationOptions) {
    const { path, graceMs, onLine } = options;
    this.sources = new Sources(resolve(path));
    let hear: (report: Report) => void;
    let fail: (error: Error) => void;
    this.loaded = new Promise((succeed, reject) => {
      fail = reject;
      hear = (report) => {
        if (report.kind === "loaded") succeed(report.outline);
        else if (report.kind === "failed") fail(new Error(report.why));
        else this.sources.note(report);
      };
    });
    this.child = startChild(["worker", "--grace", `${graceMs}ms`, "--watched", "--", path], {
      // The address for callbacks comes later, so that the module's own setting of it counts.
      env: environmentOf(undefined, { ...options, apiPort: undefined }),
      leaseMs: () => this.leaseMs,
      onLine,
      onMessage: (message) => (message === "draining" ? this.onDraining() : isReport(message) && hear(message)),
    });
    this.ended = this.child.ended;
    void this.ended.then((how) => fail(new Error(`The worker ended while it loaded "${path}" (${how}).`)));
  }

  /** Lets it register the fleet and take turns. */
  async serve({ name, leaseMs, env }: Outline): Promise<void> {
    this.leaseMs = leaseMs;
    this.mayHaveTurns = true;
    this.child.send({ env: environmentOf(name, { ...this.options, env }) } satisfies Go);
    if (await this.child.ready) return;
    throw new Error(`The worker ended before it was ready (${await this.ended}). Correct what it reports above.`);
  }

  /** Resolves as soon as it takes no more turns. Its calls in flight go on, for as long as the grace lasts. */
  retire(): Promise<void> {
    const draining = new Promise<void>((resolve) => {
      this.onDraining = resolve;
    });
    return Promise.race([draining, this.stop()]);
  }

  stop(): Promise<void> {
    if (!this.mayHaveTurns) this.child.signal("SIGKILL");
    // Once, as a second signal would tell it to give up its calls.
    this.stopped ??= stopChildren([this.child], this.options);
    return this.stopped;
  }
}

/** The fleet's code can send messages too. */
function isReport(message: unknown): message is Report {
  return ["read", "missed", "wrote", "loaded", "failed"].includes((message as Report | null)?.kind ?? "");
}
