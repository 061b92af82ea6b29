import type { RecordedWait } from "@purser/core";
import type { Store } from "../store.js";
import { readEvents, START } from "./streams.js";

/** The waits that a run's envelopes do not tell the whole of, each as it last stood, in the order that they began. */
export async function readWaits(store: Store, runId: string): Promise<RecordedWait[]> {
  const waits = new Map<string, RecordedWait>();
  for (let after = START; ; ) {
    const { items, cursor, rest } = await readEvents(store, runId, after);
    for (const event of items) {
      if (event.type !== "blocked") continue;
      const { type: _type, cursor: _cursor, ...wait } = event;
      waits.set(`${wait.step} ${wait.agent}`, wait);
    }
    if (rest !== "more") return [...waits.values()].sort((one, other) => one.since - other.since);
    after = cursor;
  }
}
