import { digest, type Tool } from "@purser/core";

/** Whether a second call with the same arguments is as welcome as the first, whoever makes it. */
export function mayRepeat({ effect, repeatable, polling }: Tool): boolean {
  return effect === "read" || Boolean(repeatable || polling);
}

/** One thing that is meant to happen once, however many calls that takes. */
export interface Operation {
  key: string;
  result: Promise<unknown>;
}

interface Alike {
  count: number;
  /** The keys of those that failed. Such a call may still have had its effect, so the next one goes under its key. */
  failed: string[];
  /** Those that are done or under way, oldest first. */
  standing: Operation[];
}

/**
 * Gives an instance's tool calls their idempotency keys. `base` stands for a tool with certain arguments, and is the
 * key of the first such call. Outcomes come in the journal's order, so a replay gives the same keys.
 */
export class Operations {
  private readonly byBase = new Map<string, Alike>();

  /** The newest call like this one that has not failed. */
  latest(base: string): Operation | undefined {
    return this.byBase.get(base)?.standing.at(-1);
  }

  /** With `isKept`, `latest` will find it. */
  begin<Result>(base: string, isKept: boolean, perform: (key: string) => Promise<Result>): Promise<Result> {
    const alike = this.byBase.get(base) ?? { count: 0, failed: [], standing: [] };
    this.byBase.set(base, alike);
    const key = alike.failed.shift() ?? (alike.count++ === 0 ? base : digest([base, alike.count]));
    const operation = { key, result: perform(key) };
    if (isKept) alike.standing.push(operation);
    // Registered before the caller's own reaction, which may be to call again.
    operation.result.catch(() => {
      alike.failed.push(key);
      alike.standing = alike.standing.filter((other) => other !== operation);
    });
    return operation.result;
  }
}
