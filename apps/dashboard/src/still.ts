import { useEffect, useRef, useState } from "preact/hooks";
import type { Fetched } from "./poll.js";

/**
 * What was read, as it stood when a dialog opened and until that closes. A row that went away would take its dialog with it,
 * and all that had been typed there.
 */
export function useStill<Data>(fetched: Fetched<Data>): Fetched<Data> {
  const shown = useRef(fetched);
  const [, setClosings] = useState(0);
  useEffect(() => {
    const catchUp = (): void => setClosings((count) => count + 1);
    // A dialog's `close` does not bubble.
    addEventListener("close", catchUp, true);
    return () => removeEventListener("close", catchUp, true);
  }, []);
  // With nothing read and no error, the place has changed, and what was shown is of another.
  const isElsewhere = fetched.data === undefined && !fetched.error;
  if (isElsewhere || !document.querySelector("dialog[open]")) shown.current = fetched;
  return shown.current;
}
