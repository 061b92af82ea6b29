import type { NamedMemory } from "@purser/client";
import type { MemoryEntry } from "@purser/core";
import { shortened } from "@purser/core/text";
import { formatCount, formatTime } from "./format.js";
import { tableLines } from "./table.js";

const VALUE_WIDTH = 80;

export function memoryLines(memories: NamedMemory[]): string[] {
  const rows = memories.map(({ name, scope, ttlMs, description = "" }) => [
    name,
    scope === "key" ? "function" : scope,
    ttlMs === undefined ? "until deleted" : `${formatCount(ttlMs / 1_000)} s`,
    description,
  ]);
  return tableLines([["NAME", "SCOPE", "KEPT", "DESCRIPTION"], ...rows]);
}

/** As JSON on one line, so that stored text cannot pass for another row. */
function glimpseOf(value: unknown): string {
  const json = JSON.stringify(value);
  return json.length > VALUE_WIDTH ? shortened(json, VALUE_WIDTH - 1) : json;
}

export function entryLines(entries: MemoryEntry[]): string[] {
  const rows = entries.map(({ key, version, lost, writer, runId, writtenAt, value }) => [
    key,
    lost ? `lost to ${version}` : String(version),
    formatTime(writtenAt),
    runId ? `${writer} in ${runId}` : writer,
    glimpseOf(value),
  ]);
  return tableLines([["KEY", "VERSION", "WRITTEN", "BY", "VALUE"], ...rows]);
}
