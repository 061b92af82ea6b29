import { applyChanges, type BoardConflict, type BoardEntry, type BoardKind, type TextChange } from "@purser/core";
import type { Store } from "../store.js";
import { readList } from "./runs.js";

export interface BoardState {
  /** Each key's newest entry, in the order of their first writes. */
  entries: ({ key: string; kind: BoardKind } & BoardEntry)[];
  conflicts: BoardConflict[];
}

export interface WholeBoard extends BoardState {
  entries: (BoardState["entries"][number] & { earlier?: BoardEntry[] })[];
}

/** A key's entries after the version `from`. Of a run in storage, only documents and appended values have them. */
export function readVersions(store: Store, runId: string, key: string, from = 0): AsyncGenerator<BoardEntry> {
  return readList(store, "readVersions", { id: runId, key, from });
}

async function readText(store: Store, runId: string, key: string, upTo: number): Promise<string> {
  const versions: TextChange[][] = [];
  for await (const { value, version } of readVersions(store, runId, key)) {
    versions.push(value as TextChange[]);
    if (version === upTo) break;
  }
  return applyChanges("", versions.flat());
}

export async function* readEntries(
  store: Store,
  runId: string,
  from = 0,
): AsyncGenerator<BoardState["entries"][number]> {
  for await (const { key, kind, entry } of readList(store, "readBoard", { id: runId, from })) {
    const value = kind === "document" ? await readText(store, runId, key, entry.version) : entry.value;
    yield { key, kind, value, ...entry };
  }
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

/** The same, with the values that were appended before each key's newest. */
export async function readWholeBoard(store: Store, runId: string): Promise<WholeBoard> {
  const board: WholeBoard = await readBoard(store, runId);
  for (const entry of board.entries.filter(({ kind, version }) => kind === "hypothesis" && version > 1)) {
    entry.earlier = [];
    for await (const one of readVersions(store, runId, entry.key))
      if (one.version < entry.version) entry.earlier.push(one);
  }
  return board;
}
