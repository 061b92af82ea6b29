// What a worker and the helper of one command say to each other.
import type { Policy } from "../options.js";
import type { Saved } from "../workspace/snapshot.js";

export type Limit = "time" | "memory" | "processes" | "output" | "disk" | "files";

export interface Job {
  policy: Policy;
  command: string;
  /** The snapshot to start from. */
  workspace: string;
  timeoutMs: number;
  /** Its input stays open, with nothing in it. Otherwise it is at its end. */
  keepsInput: boolean;
}

export interface Finished extends Saved {
  /** Null if it was stopped. */
  exitCode: number | null;
  stopped?: Limit | "request";
  notes: string[];
}

export type Request =
  { kind: "put"; content: string | Uint8Array } | { kind: "get"; ref: string } | { kind: "output"; bytes: Uint8Array };

/** The helper awaits the reply to each request before the next of its kind, so nothing piles up in the worker. */
export type FromHelper =
  | (Request & { id: number })
  | { kind: "finished"; finished: Finished }
  | { kind: "failed"; code: string; message: string };

export type ToHelper = { kind: "job"; job: Job } | { kind: "stop" } | { kind: "reply"; id: number; value: unknown };
