import { accessOf, CLIENT, conform, factsOf, invalid, type Memory, type MemoryEntry, PurserError } from "@purser/core";
import { type MemorySpace, memorySpace } from "@purser/store/memory/entries";
import type { Scope } from "../runtime/scope.js";
import { circleFor, isDry, spaceStep } from "./steps.js";

/** One instance's way to its scope of one memory. */
export class Shelf {
  readonly space: MemorySpace;
  /** By key: the last version that the handler was shown, or wrote. */
  readonly seen = new Map<string, number>();

  constructor(
    readonly scope: Scope,
    readonly memory: Memory,
  ) {
    const circle = circleFor(scope, memory.scope, `The memory "${memory.name}"`);
    this.space = memorySpace(scope.artifacts.store, memory.name, circle, isDry(scope));
  }

  step<Result>(verb: string, fingerprint: unknown, work: Parameters<typeof spaceStep<Result>>[3]): Promise<Result> {
    const isFree = !["set", "update", "delete"].includes(verb);
    return spaceStep(this.scope, `memory ${verb} ${this.memory.name}`, fingerprint, work, isFree);
  }

  /** Notes what the handler is being shown. */
  show<Entry extends Pick<MemoryEntry, "key" | "version"> | undefined>(entry: Entry): Entry {
    if (entry) this.seen.set(entry.key, entry.version);
    return entry;
  }

  subjectOf(key: string): string {
    return `The value for the key "${key}" of the memory "${this.memory.name}"`;
  }

  async parsed(value: unknown, subject: string): Promise<unknown> {
    const result = await conform(this.memory.schema ? [this.memory.schema] : [], value);
    if (result.problem !== undefined) throw invalid("invalid_value", subject, result.problem);
    return result.value;
  }

  /**
   * A stored entry, held to the schema as it is now. A run's value has been through a schema, so it is not transformed
   * again. The client has only a loose copy of the schema, and stores what it was given.
   */
  async typed(entry: MemoryEntry): Promise<MemoryEntry> {
    if (entry.writer !== CLIENT && factsOf(this.memory.schema).hasTransforms) return entry;
    const subject = `The stored value of the key "${entry.key}" of the memory "${this.memory.name}"`;
    return { ...entry, value: await this.parsed(entry.value, subject) };
  }
}

const shelves = new WeakMap<Scope, Map<string, Shelf>>();

/** The fleet's own definition counts, so that a handler cannot widen a scope by bringing another of the same name. */
export function shelfOf(scope: Scope, given: Memory, access: "read" | "write"): Shelf {
  const { role } = scope.agent;
  const memory = accessOf(scope.agent)[access].find(({ name }) => name === given?.name);
  if (!memory) {
    const message = `Agent "${role}" may not ${access} the memory "${given?.name}". List the result of defineMemory in that agent's \`memory\`.`;
    throw new PurserError("not_allowed", message);
  }
  const own = shelves.get(scope) ?? new Map<string, Shelf>();
  shelves.set(scope, own);
  const shelf = own.get(memory.name) ?? new Shelf(scope, memory);
  own.set(memory.name, shelf);
  return shelf;
}
