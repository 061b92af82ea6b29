import { startOf } from "@purser/core/text";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { WithRefs } from "./file-link.js";

const PIECE = 4_000;

/** A piece is drawn as a block, so it ends with a line if it can, or else with a word. */
function piecesOf(text: string): string[] {
  const pieces: string[] = [];
  for (let rest = text; rest !== ""; ) {
    const most = startOf(rest, PIECE);
    const gap = ["\n", " "].map((one) => most.lastIndexOf(one) + 1).find((end) => end > PIECE / 2);
    const piece = most.length < rest.length ? most.slice(0, gap) : most;
    pieces.push(piece);
    rest = rest.slice(piece.length);
  }
  return pieces;
}

/**
 * Text of any length, in a box that scrolls. A browser takes seconds and gigabytes to lay out a megabyte as one paragraph.
 * In pieces, it lays out only those in sight, and can still find words in the others.
 */
export function LongText({ text }: { text: string }): JSX.Element {
  return useMemo(
    () => (
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll it
      <span class="value long-text" tabIndex={0}>
        {piecesOf(text).map((piece, index) => (
          <span key={index}>
            <WithRefs text={piece} />
          </span>
        ))}
      </span>
    ),
    [text],
  );
}
