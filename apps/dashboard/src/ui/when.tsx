import type { JSX } from "preact";
import { ago, dateTime, duration } from "../format.js";

/** How long ago or how soon. The date is in its title. */
export function When({ at, isAhead }: { at: number; isAhead?: boolean }): JSX.Element {
  const leftMs = at - Date.now();
  return (
    <time dateTime={new Date(at).toISOString()} title={dateTime(at)}>
      {isAhead && leftMs > 0 ? `in ${duration(Math.ceil(leftMs / 1_000) * 1_000)}` : ago(at)}
    </time>
  );
}
