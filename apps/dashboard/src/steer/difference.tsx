import type { Comparison } from "@purser/api/replies";
import type { JSX } from "preact";
import { visible } from "../format.js";
import { useApi } from "../poll.js";
import { runPath } from "../run/follow.js";
import { Loaded } from "../ui/loaded.js";
import { Card, Notice } from "../ui/parts.js";
import { Value } from "../ui/value.js";

type Said = NonNullable<Comparison["difference"]>["original"];

function Side({ title, said }: { title: string; said: Said }): JSX.Element {
  const what = said?.kind === "step" ? "a step" : `envelope ${said?.seq}, ${said?.kind} to ${said?.recipient}`;
  return (
    <div>
      <h3>{said ? `${title}: ${visible(what)}` : title}</h3>
      {said ? <Value of={said.content} /> : <span class="muted">It did nothing in its place.</span>}
    </div>
  );
}

/** How a replay that has ended compares with its original. */
export function Difference({ runId }: { runId: string }): JSX.Element {
  return (
    <Loaded from={useApi<Comparison>(`/internal${runPath(runId, "/difference")}`)}>
      {({ difference }) =>
        difference ? (
          <Card title="The first difference from the original" aside={`In what ${visible(difference.agent)} did`}>
            <div class="columns padded">
              <Side title="Original" said={difference.original} />
              <Side title="Replay" said={difference.replay} />
            </div>
          </Card>
        ) : (
          <Notice tone="good" title="No difference from the original.">
            Every agent sent the same, and called the same tools.
          </Notice>
        )
      }
    </Loaded>
  );
}
