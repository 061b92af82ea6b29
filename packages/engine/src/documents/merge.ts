import type { TextChange } from "@purser/core";
import * as Y from "yjs";

export interface Merged {
  /** What is to be done to the newest text. */
  changes: TextChange[];
  overlapped: boolean;
}

/** Yjs puts the lower id first where two insert at one place. The replicas last for one merge, so no id meets other content. */
const CLIENTS = { base: 1, theirs: 2, mine: 3 };
/**
 * Yjs keeps track of places only, with two cells for each character. A replacement goes between the cells of the first
 * character that it removes, and so stays on the right side of whatever another inserts just before or after it.
 */
const CELLS = 2;

function replica(clientID: number, base: string): Y.Text {
  const doc = new Y.Doc({ gc: false });
  doc.clientID = CLIENTS.base;
  doc.getText().insert(0, ".".repeat(base.length * CELLS));
  doc.clientID = clientID;
  return doc.getText();
}

const docOf = (text: Y.Text): Y.Doc => text.doc as Y.Doc;

function make(text: Y.Text, changes: readonly TextChange[]): void {
  docOf(text).transact(() => {
    for (const { at, removed, inserted } of changes) {
      const [cell, filler] = [at * CELLS, ".".repeat(inserted.length * CELLS)];
      text.insert(removed ? cell + 1 : cell, filler);
      if (!removed) continue;
      text.delete(cell + 1 + filler.length, removed.length * CELLS - 1);
      text.delete(cell, 1);
    }
  });
}

/** Reads what an update did to `newest`. Its insertions come in the order of the text, as `inserted` has them. */
function changesOf(delta: Y.YTextEvent["delta"], newest: string, inserted: string): TextChange[] {
  const spans = [{ kept: 0, removed: 0, added: 0 }];
  for (const { retain, delete: removed = 0, insert = "" } of delta) {
    if (retain) spans.push({ kept: retain / CELLS, removed: 0, added: 0 });
    const span = spans.at(-1) as (typeof spans)[number];
    span.removed += removed / CELLS;
    span.added += (insert as string).length / CELLS;
  }
  let [read, written, taken] = [0, 0, 0];
  return spans.flatMap(({ kept, removed, added }) => {
    [read, written, taken] = [read + kept + removed, written + kept + added, taken + added];
    if (removed + added === 0) return [];
    return {
      at: written - added,
      removed: newest.slice(read - removed, read),
      inserted: inserted.slice(taken - added, taken),
    };
  });
}

/** Merges `wanted`, whose places are all in `base`, with the changes that have made `newest` of it `since`. */
export function merge(base: string, wanted: TextChange[], since: TextChange[], newest: string): Merged {
  const [theirs, mine] = [replica(CLIENTS.theirs, base), replica(CLIENTS.mine, base)];
  make(theirs, since);

  function placeNow(at: number, side: 0 | -1): number {
    const place = Y.createRelativePositionFromTypeIndex(mine, at * CELLS, side);
    return (Y.createAbsolutePositionFromRelativePosition(place, docOf(theirs)) as Y.AbsolutePosition).index / CELLS;
  }
  const textNow = (at: number, length: number): string => newest.slice(placeNow(at, 0), placeNow(at + length, -1));
  // Words that were changed and changed back read the same, but are no longer the ones that this edit removes.
  const gone = Y.snapshot(docOf(theirs)).ds.clients.get(CLIENTS.base) ?? [];
  const isChanged = (at: number, length: number): boolean =>
    textNow(at, length) !== base.slice(at, at + length) ||
    gone.some(({ clock, len }) => clock < (at + length) * CELLS && at * CELLS < clock + len);
  // Two who correct the same mistake would otherwise write the correction twice.
  const fresh = wanted.filter(({ at, removed, inserted }) => !removed || textNow(at, removed.length) !== inserted);
  const overlapped = fresh.some(({ at, removed }) =>
    removed ? isChanged(at, removed.length) : at > 0 && at < base.length && isChanged(at - 1, 1) && isChanged(at, 1),
  );

  make(mine, fresh.toReversed());
  let changes: TextChange[] = [];
  theirs.observe(({ delta }) => {
    changes = changesOf(delta, newest, fresh.map(({ inserted }) => inserted).join(""));
  });
  Y.applyUpdate(docOf(theirs), Y.encodeStateAsUpdate(docOf(mine), Y.encodeStateVector(docOf(theirs))));
  return { changes, overlapped };
}
