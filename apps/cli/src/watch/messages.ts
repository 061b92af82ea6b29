/** What the command needs to know of a fleet that it has not loaded itself. */
export interface Outline {
  name: string;
  leaseMs: number;
  roles: string[];
  /** As the module left it. dotenv, for one, adds to it. */
  env: NodeJS.ProcessEnv;
}

export type FileReport =
  /** `stamp` is from just before it was read, so a save that comes in between is not missed. */
  | { kind: "read"; path: string; stamp: string }
  /** It was looked for, as the loader looks for each spelling of an import, and was not there. */
  | { kind: "missed"; path: string }
  | { kind: "wrote"; path: string };

/** From a watched worker to the command. After `loaded` it waits for a `Go`. */
export type Report = FileReport | { kind: "loaded"; outline: Outline } | { kind: "failed"; why: string };

export interface Go {
  /** To add to its environment. */
  env: NodeJS.ProcessEnv;
}
