import type { MemoryView } from "@purser/api/replies";
import { type Query, withQuery } from "../api.js";

type Part = "tenant" | "thread" | "scope";

/** For each kind of memory: who shares its entries, and the parts of an address. The last of those must be given. */
export const KINDS: Record<MemoryView["scope"], { sharedBy: string; parts: Part[] }> = {
  fleet: { sharedBy: "The whole fleet", parts: [] },
  tenant: { sharedBy: "Each tenant", parts: ["tenant"] },
  thread: { sharedBy: "Each thread", parts: ["tenant", "thread"] },
  key: { sharedBy: "Each key of its scope function", parts: ["tenant", "scope"] },
};

/** One scope of a memory. */
export interface Scope {
  name: string;
  address: Partial<Record<Part, string>>;
}

export function pathIn({ name, address }: Scope, part: "entries" | "entry" | "history", query: Query): string {
  return withQuery(`/memories/${name}/${part}`, { ...address, ...query });
}
