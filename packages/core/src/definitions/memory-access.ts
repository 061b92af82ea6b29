import { z } from "zod";
import { PurserError } from "../errors.js";
import type { Memory } from "./memory.js";
import type { Tool } from "./tool.js";

/** A list may be read and written. An agent may read what it may write, since a refused write shows the entry. */
export type MemoryAccess = readonly Memory[] | { read?: readonly Memory[]; write?: readonly Memory[] };

const listSchema = z.array(z.custom<Memory>((memory) => Object(memory).kind === "memory"));

export const memoryAccessSchema = z.union(
  [listSchema, z.strictObject({ read: listSchema.optional(), write: listSchema.optional() })],
  { error: "expected a list of results of defineMemory, or { read, write } with such lists" },
);

export function accessOf({ memory = [] }: { memory?: MemoryAccess }): Record<"read" | "write", Memory[]> {
  const { read = [], write = [] } = "length" in memory ? { write: memory } : memory;
  return { read: [...new Set([...write, ...read])], write: [...new Set(write)] };
}

/** The agent's tools, with one to recall from each memory that it may read and one to remember in each that it may write. */
export function withMemoryTools(agent: { kind?: "agent"; tools: readonly Tool[]; memory?: MemoryAccess }): Tool[] {
  const { read, write } = accessOf(agent);
  const added = [...read.map(({ recall }) => recall), ...write.map(({ remember }) => remember)];
  // One that is made from another agent has that one's, which it may no longer be allowed.
  const own = agent.tools.filter((tool) => !added.includes(tool) && !(agent.kind && tool.ofMemory));
  return [...own, ...added];
}

/** Each memory that one of the agents has, once. */
export function memoriesIn(agents: readonly { memory?: MemoryAccess }[]): Memory[] {
  const byName = new Map<string, Memory>();
  for (const memory of agents.flatMap((agent) => accessOf(agent).read)) {
    if ((byName.get(memory.name) ?? memory) !== memory) {
      const message = `Two memories are named "${memory.name}". Define it once and share that, or rename one.`;
      throw new PurserError("invalid_definition", message);
    }
    byName.set(memory.name, memory);
  }
  return [...byName.values()];
}
