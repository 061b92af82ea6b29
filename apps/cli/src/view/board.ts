import { shortened } from "@purser/core/text";
import type { BoardState, WholeBoard } from "@purser/store/run/board";
import { tableLines } from "./table.js";

const SHOWN_CHARACTERS = 120;

function brief(value: unknown): string {
  const json = JSON.stringify(value) ?? "";
  return shortened(json, SHOWN_CHARACTERS);
}

export function boardLines({ entries }: WholeBoard): string[] {
  const rows = entries.flatMap(({ key, kind, earlier = [], ...newest }) =>
    [...earlier, newest].map(({ version, writer, value }) => [key, kind, `v${version}`, writer, brief(value)]),
  );
  return tableLines(rows);
}

export function conflictLines({ conflicts }: BoardState): string[] {
  return conflicts.map(({ key, writer, value, expectedVersion, version, winner, reason }) => {
    if (reason !== undefined)
      return `${key}: ${writer}'s edit of v${expectedVersion} failed its check (${brief(reason)}). Refused: ${brief(value)}`;
    const found = winner ? `${winner} had written v${version}` : "it was absent";
    return `${key}: ${writer} expected v${expectedVersion}, but ${found}. Refused: ${brief(value)}`;
  });
}
