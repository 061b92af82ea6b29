import type { Context, Memory, MemoryEntry, MemoryHandle } from "@purser/core";
import { idOfKey } from "@purser/store/memory/entries";
import type { Scope } from "../runtime/scope.js";
import { search } from "./search.js";
import { type Shelf, shelfOf } from "./shelf.js";
import { set, update } from "./writes.js";

async function get(shelf: Shelf, key: string): Promise<MemoryEntry | undefined> {
  const id = idOfKey(key);
  return shelf.show(
    await shelf.step("get", [key], async () => {
      const [entry] = await shelf.space.read([id], "commit");
      return entry && shelf.typed(entry);
    }),
  );
}

async function history(shelf: Shelf, key: string): Promise<MemoryEntry[]> {
  const id = idOfKey(key);
  const all: MemoryEntry[] = [];
  for (let next: number | undefined = 0; next !== undefined; ) {
    const from: number = next;
    const page = await shelf.step("history", [key, from], () => shelf.space.log(id, from));
    all.push(...page.records);
    next = page.next;
  }
  return all;
}

function remove(shelf: Shelf, key: string): Promise<boolean> {
  const id = idOfKey(key);
  return shelf.step("delete", [key], (operation, signal) => shelf.space.delete(id, operation, signal));
}

/** `ctx.memory`. */
export function memoryHandle(ctx: Context, scope: Scope, memory: Memory): MemoryHandle {
  const [readable, writable] = [() => shelfOf(scope, memory, "read"), () => shelfOf(scope, memory, "write")];
  return {
    get: async (key) => get(readable(), key),
    history: async (key) => history(readable(), key),
    search: async (text, options) => search(ctx, readable(), text, options),
    set: async (key, value, options) => set(ctx, writable(), key, value, options),
    update: async (key, fn) => update(ctx, writable(), key, fn),
    delete: async (key) => remove(writable(), key),
  };
}
