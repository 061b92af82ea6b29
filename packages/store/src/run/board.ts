import type { BoardConflict, BoardEntry, BoardKind } from "@purser/core";
import type { Store } from "../store.js";
import { readList } from "./runs.js";

export interface BoardState {
  /** Each key's newest entry, in the order of their first writes. */
  entries: ({ key: string; kind: BoardKind } & BoardEntry)[];
  conflicts: BoardConflict[];
}

export async function* readEntries(
  store: Store,
  runId: string,
  from = 0,
): AsyncGenerator<BoardState["entries"][number]> {
  for await (const { key, kind, entry } of readList(store, "readBoard", { id: runId, from }))
    yield { key, kind, ...entry };
}

export function readConflicts(store: Store, runId: string, from = 0): AsyncGenerator<BoardConflict> {
  return readList(store, "readConflicts", { id: runId, from });
}

export async function readBoard(store: Store, runId: string): Promise<BoardState> {
  const state: BoardState = { entries: [], conflicts: [] };
  for await (const entry of readEntries(store, runId)) state.entries.push(entry);
  for await (const conflict of readConflicts(store, runId)) state.conflicts.push(conflict);
  return state;
}
