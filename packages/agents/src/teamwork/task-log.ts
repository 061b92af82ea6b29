// The task list is a log that is only added to. All readers apply it in the same order, so they agree on who has each task.
import { z } from "zod";

export interface ListedTask {
  /** Counts the list's tasks, from 1. */
  id: number;
  task: unknown;
  addedBy: string;
  state: "open" | "claimed" | "done";
  /** The agent that has claimed it, or finished it. */
  owner?: string;
  result?: unknown;
}

const entrySchema = z.union([
  z.object({ add: z.array(z.unknown()) }),
  /** With null, the first open task. The claims of the agents that have `ended` are given up first. */
  z.object({ claim: z.int().nullable(), ended: z.array(z.string()) }),
  z.object({ finish: z.int(), result: z.unknown().optional() }),
]);
export type Entry = z.output<typeof entrySchema>;

export function withoutClaimsOf(ended: string[], task: ListedTask): ListedTask {
  const { owner, ...rest } = task;
  return task.state === "claimed" && ended.includes(owner as string) ? { ...rest, state: "open" } : task;
}

export function firstOpen(tasks: ListedTask[], id: number | null): ListedTask | undefined {
  return tasks.find((task) => task.state === "open" && (id === null || id === task.id));
}

export class TaskLog {
  tasks: ListedTask[] = [];
  /** For each entry so far, the ids of the tasks that it added, claimed or finished. */
  readonly effects: number[][] = [];

  apply(value: unknown, writer: string): void {
    const { data: entry } = entrySchema.safeParse(value);
    this.effects.push(entry ? this.effectOf(entry, writer) : []);
  }

  private effectOf(entry: Entry, writer: string): number[] {
    if ("add" in entry)
      return entry.add.map((task) =>
        this.tasks.push({ id: this.tasks.length + 1, task, addedBy: writer, state: "open" }),
      );
    if ("claim" in entry) {
      if (entry.ended.length > 0) this.tasks = this.tasks.map((task) => withoutClaimsOf(entry.ended, task));
      const open = firstOpen(this.tasks, entry.claim);
      return open ? [Object.assign(open, { state: "claimed", owner: writer }).id] : [];
    }
    const task = this.tasks[entry.finish - 1];
    if (task?.state !== "claimed" || task.owner !== writer) return [];
    return [Object.assign(task, { state: "done", result: entry.result }).id];
  }
}
