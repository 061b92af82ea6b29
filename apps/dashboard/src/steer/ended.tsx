// What can be done with a run that has ended. Each starts another run, and opens its page.
import type { JSX } from "preact";
import { Allowance, allowanceIn } from "../form/allowance.js";
import type { Action } from "../form/submit.js";
import { linkTo } from "../place.js";
import { act } from "../poll.js";
import { runPath } from "../run/follow.js";
import { Dialog } from "../ui/confirm.js";
import { Notice } from "../ui/parts.js";
import { type Acting, limitsOf } from "./live.js";

async function open(path: string, body: object): Promise<void> {
  location.assign(linkTo(runPath((await act<{ runId: string }>(path, body)).runId)));
}

function starting({ record }: Acting, how: string): Action {
  return (_, idempotencyKey) => open(`/internal${runPath(record.latest.run.runId, how)}`, { idempotencyKey });
}

export function Continue({ record, onClose }: Acting): JSX.Element {
  // It needs no key: a run has one successor, and every request gives that one.
  const go: Action = (fields) => open(runPath(record.latest.run.runId, "/continue"), allowanceIn(fields));
  return (
    <Dialog title="Continue this run?" verb="Continue" action={go} onClose={onClose}>
      <p>
        A new run reuses what this one finished, and really does the rest. A person is asked before a call that was cut
        off is made again.
      </p>
      <Allowance />
      <p class="muted hint">
        It has a new budget: by default {limitsOf(record)}, as this one had. Once you give an amount, those left empty
        have no limit.
      </p>
    </Dialog>
  );
}

export function Replay(props: Acting): JSX.Element {
  return (
    <Dialog title="Replay this run?" verb="Replay" action={starting(props, "/replay")} onClose={props.onClose}>
      <p>
        The fleet's workers run today's code on this run's recorded replies, results and decisions. The replay's page
        then shows the first thing that differs.
      </p>
      <p>No model or tool is called, so it costs nothing and repeats no effect.</p>
      <p class="muted">
        To try a new prompt or model for one role, use{" "}
        <code>purser replay {props.record.latest.run.runId} --live ROLE</code>.
      </p>
    </Dialog>
  );
}

export function Again(props: Acting): JSX.Element {
  return (
    <Dialog
      title="Run it again with the same input?"
      verb="Run it again"
      danger
      action={starting(props, "/again")}
      onClose={props.onClose}
    >
      <p>
        A new run gets this one's input, files, context and tenant. It is on no thread, and reuses nothing of this one.
      </p>
      <Notice tone="warn" title="Its calls are real.">
        It may spend up to {limitsOf(props.record)}, and its tools have their effects again.
      </Notice>
    </Dialog>
  );
}
