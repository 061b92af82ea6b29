import type { Approval } from "@purser/core";
import type { JSX } from "preact";
import { request } from "../api.js";
import type { Failure } from "../form/submit.js";
import { plural } from "../format.js";
import { act } from "../poll.js";
import { Confirm } from "../ui/confirm.js";
import { type Decided, decisionPath, Reason } from "./answers.js";
import { Asked } from "./facts.js";
import { titleOf, verdictBy } from "./words.js";

/** To the other kinds a yes spends money or picks a side, or could mean two things. */
const takesPlainYes = ({ kind }: Approval): boolean => kind === "tool" || kind === "question";

/** Decides each in turn. `left` loses those that need no second try. */
async function decideAll(left: Set<Approval>, decision: object): Promise<void> {
  const problems: string[] = [];
  for (const approval of left) {
    try {
      // The page's lists are read again once, after the last.
      const send = approval === [...left].at(-1) ? act : request;
      const { applied, decision: first } = await send<Decided>(decisionPath(approval), decision);
      if (!applied) problems.push(`${titleOf(approval)}: already ${verdictBy(approval, first)}.`);
      left.delete(approval);
    } catch (error) {
      problems.push(`${titleOf(approval)}: ${(error as Failure).message}`);
    }
  }
  if (problems.length === 0) return;
  const retry = left.size > 0 ? ` Press the button again to try ${left.size} once more.` : "";
  throw new Error(
    `Your decision did not count for ${problems.length}, and did for any others.${retry}\n${problems.join("\n")}`,
  );
}

/** Its dialog has the questions as they were when it was opened, so it decides none that the person has not been shown. */
export function DecideMany({ selected, approved }: { selected: Approval[]; approved: boolean }): JSX.Element {
  const chosen = approved ? selected.filter(takesPlainYes) : selected;
  const [verb, left] = [approved ? "Approve" : "Reject", new Set(chosen)];
  return (
    <Confirm
      label={`${verb} selected`}
      title={`${verb} ${plural(chosen.length, "question")}?`}
      verb={`${verb} ${chosen.length}`}
      danger={!approved}
      isWide
      isOff={selected.length === 0}
      action={(fields) => decideAll(left, { approved, reason: fields.get("reason") || undefined })}
    >
      {chosen.map((approval) => (
        <div key={approval.id}>
          <h3>{titleOf(approval)}</h3>
          <Asked approval={approval} />
        </div>
      ))}
      {chosen.length < selected.length && (
        <p>
          This leaves out {plural(selected.length - chosen.length, "question")}. A budget, a conflict or an interrupted
          call is approved by itself.
        </p>
      )}
      <Reason />
      <p class="muted">The first decision of each stands, and cannot be taken back.</p>
    </Confirm>
  );
}
