import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useMay } from "../api.js";
import type { RunRecord } from "../run/record.js";
import { SaveCase } from "../run/save-case.js";
import { Difference } from "./difference.js";
import { Again, Continue, Replay } from "./ended.js";
import { type Acting, Cancel, Emit, Extend, Send } from "./live.js";

type Offer = [label: string, Form: (props: Acting) => JSX.Element];

function offersFor({ isLive, latest: { run } }: RunRecord): Offer[] {
  if (isLive) {
    return [
      ["Send a message", Send],
      ["Emit an event", Emit],
      ["Extend", Extend],
      ["Cancel the run", Cancel],
    ];
  }
  const mayGoOn = run.stopReason !== "done" && !run.replayOf && !run.successor;
  return [...(mayGoOn ? [["Continue", Continue] as Offer] : []), ["Replay", Replay], ["Run again", Again]];
}

/** All that can be done to a run from its page. A dialog stays open if the run ends meanwhile. */
export function RunActions({ record }: { record: RunRecord }): JSX.Element {
  const [[, Form] = [], setChosen] = useState<Offer>();
  const { runId, replayOf } = record.latest.run;
  const offers = useMay("run") ? offersFor(record) : [];
  // Saving only reads.
  if (!record.isLive) offers.push(["Save as a case", SaveCase]);
  return (
    <>
      {offers.length > 0 && (
        <div class="toolbar run-actions">
          {offers.map((offer) => (
            <button key={offer[0]} type="button" onClick={() => setChosen(offer)}>
              {offer[0]}
            </button>
          ))}
        </div>
      )}
      {Form && <Form record={record} onClose={() => setChosen(undefined)} />}
      {replayOf && !record.isLive && <Difference runId={runId} />}
    </>
  );
}
