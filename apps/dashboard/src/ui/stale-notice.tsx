import type { JSX } from "preact";
import { timeOfDay } from "../format.js";
import { useStaleSince } from "../staleness.js";
import { Notice } from "./parts.js";

/** It floats, so that it is seen however far the page is scrolled, and moves nothing under the pointer. */
export function StaleNotice(): JSX.Element | null {
  const since = useStaleSince();
  if (since === undefined) return null;
  return (
    <div class="floating">
      <Notice tone="warn" title="This page is stale.">
        The API is slow or not answering. Changes since {timeOfDay(since)} may be missing.
      </Notice>
    </div>
  );
}
