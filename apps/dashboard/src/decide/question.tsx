import type { Inspected } from "@purser/api/replies";
import type { Approval, Decision } from "@purser/core";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useMay } from "../api.js";
import { ago, duration, visible } from "../format.js";
import { linkTo } from "../place.js";
import { useApi } from "../poll.js";
import { FilesOf } from "../ui/file-link.js";
import { Badge } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { type Way, waysToAnswer } from "./answers.js";
import { DecisionFacts } from "./facts.js";
import { titleOf, toneFor, verdictBy } from "./words.js";

const POLL_MS = 2_000;

interface QuestionProps {
  approval: Approval;
  /** Whether the latest list of open questions has it. If that does not, it reads what became of it. */
  isListed: boolean;
  /** It has a page to itself, so it may grow to show all of its decision. */
  isAlone?: boolean;
  /** Before its title. */
  children?: ComponentChildren;
}

/** One question. Once it is closed it keeps its size, and any dialog that is open. */
export function Question({ approval, isListed, isAlone, children }: QuestionProps): JSX.Element {
  const { id, runId, agent, tenant, summary, args, budget, createdAt, expiresAt } = approval;
  const [mayDecide, mayRun] = [useMay("approve"), useMay("run")];
  const [way, setWay] = useState<Way>();
  const [own, setOwn] = useState<Decision>();
  const card = useRef<HTMLElement>(null);
  const known = useRef<Inspected | undefined>(undefined);
  const isWatched = (way || own || !isListed) && !known.current?.decision;
  const { data, error } = useApi<Inspected>(isWatched ? `/approvals/${encodeURIComponent(id)}` : undefined, POLL_MS);
  // Its schemas go when it is closed, and a dialog that is open still needs them.
  if (data) known.current = { ...known.current, ...data };
  const decision = known.current?.decision ?? own;
  const isGone = error?.code === "unknown_approval";
  const isClosed = Boolean(decision) || isGone;

  // The button that had the focus, or that a dialog gives it back to, is hidden.
  const wasAnswering = useRef(false);
  useLayoutEffect(() => {
    const hadFocus = wasAnswering.current || card.current?.querySelector(".ways")?.contains(document.activeElement);
    if (isClosed && !way && hadFocus) card.current?.focus({ preventScroll: true });
    wasAnswering.current = Boolean(way);
  }, [isClosed, way]);

  const link = linkTo("/approvals", { runId, id });
  return (
    <article
      ref={card}
      class={`card question ${isClosed ? "closed" : ""}`}
      aria-label={titleOf(approval)}
      tabIndex={-1}
    >
      <FilesOf.Provider value={tenant}>
        <header>
          {children}
          <h2 class="grow">{titleOf(approval)}</h2>
          {tenant && <Badge>{visible(tenant)}</Badge>}
        </header>
        <div class="columns padded">
          <div>
            <h3>Summary</h3>
            <Value of={summary} />
          </div>
          {args !== undefined && (
            <div>
              <h3>{approval.kind === "conflict" ? "Claims" : "Arguments"}</h3>
              <Value of={args} />
            </div>
          )}
        </div>
        {isAlone && decision && <DecisionFacts of={approval} decision={decision} at={known.current?.decidedAt} />}
        <footer>
          <span class="muted cut about">
            <a href={linkTo(`/runs/${runId}`, { agent })}>Run {runId.slice(0, 8)}</a> ·{" "}
            <a href={link}>asked {ago(createdAt)}</a>
            {!isClosed && ` · expires in ${duration(expiresAt - Date.now())}`}
          </span>
          <div class="overlaid">
            <div class="ways">
              {!mayDecide && <span class="muted">Deciding needs the scope "approve".</span>}
              {mayDecide && budget && !mayRun && <span class="muted">Adding to a budget needs the scope "run".</span>}
              {mayDecide &&
                waysToAnswer(approval, mayRun).map((one) => (
                  <button key={one.verb} type="button" class={one.isMain && "solid"} onClick={() => setWay(one)}>
                    {one.verb}
                  </button>
                ))}
            </div>
            <div class="outcome" aria-live="polite">
              {decision ? (
                <a class={`cut ink ${toneFor(decision)}`} href={link}>
                  {verdictBy(approval, decision)}
                </a>
              ) : (
                (isGone || (way?.needsSchema && error)) && (
                  <span class="cut muted">{isGone ? "Its run has been deleted." : error?.message}</span>
                )
              )}
            </div>
          </div>
        </footer>
        {way && (!way.needsSchema || known.current) && (
          <way.Form
            to={{ ...approval, ...known.current }}
            verb={way.verb}
            decision={decision}
            onDecided={setOwn}
            onClose={() => setWay(undefined)}
          />
        )}
      </FilesOf.Provider>
    </article>
  );
}
