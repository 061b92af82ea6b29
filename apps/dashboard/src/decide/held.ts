import type { Approval } from "@purser/core";
import { useRef, useState } from "preact/hooks";

export interface Row {
  approval: Approval;
  isListed: boolean;
}

/**
 * The rows of a list of open questions. If one left when it was closed, the next would slide under the pointer of someone
 * who was about to press Approve. So each stays where it is until `clear` is called, and new ones join at the end.
 */
export function useHeld(open: Approval[]): { rows: Row[]; clear(): void } {
  const held = useRef(new Map<string, Approval>()).current;
  const [, redraw] = useState({});
  for (const approval of open) held.set(approval.id, approval);
  const listed = new Set(open.map(({ id }) => id));
  return {
    rows: [...held.values()].map((approval) => ({ approval, isListed: listed.has(approval.id) })),
    clear() {
      held.clear();
      redraw({});
    },
  };
}
