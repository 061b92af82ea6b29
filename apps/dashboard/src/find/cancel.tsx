import type { RunSummary } from "@purser/core";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { request } from "../api.js";
import { plural, visible } from "../format.js";
import { linkTo } from "../place.js";
import { act } from "../poll.js";
import { Confirm } from "../ui/confirm.js";
import { Notice } from "../ui/parts.js";

/** A browser has six connections to a server, and the page's polls need some. */
const AT_ONCE = 4;

/** What came of cancelling one run. */
export interface Attempt {
  run: RunSummary;
  /** Why it was not cancelled. */
  problem?: string;
  /** It may still be live. */
  canRetry?: true;
}

async function cancel(run: RunSummary, send: <Reply>(path: string, body: object) => Promise<Reply>): Promise<Attempt> {
  try {
    const { cancelled } = await send<{ cancelled: boolean }>(`/runs/${run.runId}/cancel`, {});
    return cancelled ? { run } : { run, problem: "It had already ended." };
  } catch (error) {
    return { run, problem: (error as Error).message, canRetry: true };
  }
}

/** Takes them newest first, so that none which is queued gets the place of one that has just been cancelled. */
async function cancelAll(runs: RunSummary[]): Promise<Attempt[]> {
  const attempts: Attempt[] = [];
  for (let from = 0; from < runs.length; from += AT_ONCE) {
    const send = from + AT_ONCE < runs.length ? request : act;
    attempts.push(...(await Promise.all(runs.slice(from, from + AT_ONCE).map((run) => cancel(run, send)))));
  }
  return attempts;
}

function RunName({ runId, role, tenant }: RunSummary): JSX.Element {
  return (
    <>
      <strong>{role}</strong> <code>{runId}</code> {tenant && `of ${visible(tenant)}`}
    </>
  );
}

export function CancelMany({ runs, onDone }: { runs: RunSummary[]; onDone(attempts: Attempt[]): void }): JSX.Element {
  const what = plural(runs.length, "run");
  return (
    <Confirm
      label={`Cancel ${what}`}
      look="small"
      title={`Cancel ${what}?`}
      verb={`Cancel ${what}`}
      danger
      action={async () => onDone(await cancelAll(runs))}
    >
      <p>Their calls in flight are aborted. What they have already done and spent stays.</p>
      <ul class="chosen-runs">
        {runs.map((run) => (
          <li key={run.runId}>
            <RunName {...run} />
          </li>
        ))}
      </ul>
    </Confirm>
  );
}

export function CancelReport({ attempts }: { attempts: Attempt[] }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  // The button that had the focus may have gone with the selection.
  useEffect(() => box.current?.focus(), [attempts]);
  const failures = attempts.filter(({ problem }) => problem);
  const all = plural(attempts.length, "run");
  const title = failures.length > 0 ? `Cancelled ${attempts.length - failures.length} of ${all}.` : `Cancelled ${all}.`;
  return (
    <div ref={box} tabIndex={-1}>
      <Notice tone={failures.length > 0 ? "warn" : "good"} title={title}>
        {failures.map(({ run, problem = "" }) => (
          <p key={run.runId}>
            <a href={linkTo(`/runs/${run.runId}`)}>
              <RunName {...run} />
            </a>{" "}
            {visible(problem)}
          </p>
        ))}
      </Notice>
    </div>
  );
}
