import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { bodyOf } from "../form/draft.js";
import { useEditor } from "../form/editor.js";
import type { Role } from "../form/roles.js";
import { shapeOf } from "../form/shape.js";
import { type Failure, useSubmit } from "../form/submit.js";
import { act } from "../poll.js";
import { runPath } from "../run/follow.js";
import { Problem } from "../ui/confirm.js";

interface ComposerProps {
  role: Role;
  thread: string;
  tenant?: string;
  liveRun?: string;
  /** Before anything is sent. */
  onSending(): void;
  onStarted(runId: string, input: string): void;
}

/** A turn that is asleep, queued or waiting for an event has no reply to stop, and can only be cancelled. */
function Stop({ runId }: { runId: string }): JSX.Element {
  const [hasNoReply, setHasNoReply] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  async function stop(): Promise<void> {
    setFailure(undefined);
    if (hasNoReply) await act(runPath(runId, "/cancel"), {});
    else setHasNoReply(!(await act<{ stopped: boolean }>(runPath(runId, "/stop-reply"), {})).stopped);
  }
  return (
    <>
      <Problem of={failure} />
      {hasNoReply && <span role="status">There is no reply to stop.</span>}
      {/* The second half of a double click must not cancel what the first found no reply in. */}
      <button type="button" onClick={({ detail }) => detail > 1 || stop().catch(setFailure)}>
        {hasNoReply ? "Cancel the turn" : "Stop the reply"}
      </button>
    </>
  );
}

function sendOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  // Safari ends a composition before the Enter that confirms it, and marks that key with 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

export function Composer({ role, thread, tenant, liveRun, onSending, onStarted }: ComposerProps): JSX.Element {
  const isText = !role.input || shapeOf(role.input).kind === "text";
  const editor = useEditor({ label: "Message", schema: role.input, isRequired: role.needsInput });
  const [text, setText] = useState("");
  const { onSubmit, isBusy, failure } = useSubmit(async (_, idempotencyKey) => {
    if (liveRun || (isText && text.trim() === "")) return;
    const input = isText ? JSON.stringify(text) : editor.json();
    onSending();
    const body = bodyOf({ role: role.role, thread, tenant, onBusy: "reject", idempotencyKey }, { input });
    const { runId } = await act<{ runId: string }>("/runs", body).catch((error: Failure) => {
      if (error.code === "invalid_input") editor.mark(error.fields ?? []);
      throw error;
    });
    // What has been typed since is the next message.
    setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
    editor.clear();
    onStarted(runId, isText ? text : (input ?? ""));
  });
  return (
    <form class="composer" onSubmit={onSubmit}>
      {isText ? (
        <textarea
          aria-label="Message"
          rows={2}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          onKeyDown={sendOnEnter}
        />
      ) : (
        editor.view
      )}
      <Problem of={failure} />
      <div class="toolbar">
        <span class="muted hint grow">
          {isText && "Enter sends, and Shift+Enter makes a new line. "}Each turn is a run with the default budget.
        </span>
        {liveRun && <Stop key={liveRun} runId={liveRun} />}
        <button type="submit" class="solid" aria-disabled={isBusy || Boolean(liveRun)}>
          Send
        </button>
      </div>
    </form>
  );
}
