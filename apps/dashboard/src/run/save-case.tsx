import type { SavedCase } from "@purser/api/replies";
import type { JSX } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import { clip, visible } from "../format.js";
import { useApi } from "../poll.js";
import type { Acting } from "../steer/live.js";
import { save } from "../ui/file-link.js";
import { Loaded } from "../ui/loaded.js";
import { useModal } from "../ui/modal.js";

const SHOWN = 500;

/** Gives a run that has ended as a line of a cases file. */
export function SaveCase({ record, onClose }: Acting): JSX.Element {
  const { runId } = record.latest.run;
  const { modal, close } = useModal(onClose);
  const titleId = useId();
  const [news, setNews] = useState("");
  const fetched = useApi<SavedCase>(`/internal/runs/${encodeURIComponent(runId)}/case`);
  const line = useMemo(() => (fetched.data ? `${JSON.stringify(fetched.data.case)}\n` : ""), [fetched.data]);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(line);
      setNews("Copied.");
    } catch {
      setNews("The browser did not allow copying. Download it instead.");
    }
  }

  return (
    <dialog {...modal} class="case" aria-labelledby={titleId}>
      <div class="stack">
        <h2 id={titleId}>Save as a case</h2>
        <Loaded from={fetched}>
          {({ role, notes }) => (
            <>
              <p>
                Add this line to the cases of <strong>{role}</strong>, and <code>purser eval</code> will run it again.
              </p>
              <code class="line">{visible(clip(line.trim(), SHOWN))}</code>
              {notes.map((note) => (
                <p key={note} class="muted">
                  {note.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
                </p>
              ))}
            </>
          )}
        </Loaded>
        <footer>
          <span role="status">{news}</span>
          <button type="button" onClick={close}>
            Close
          </button>
          <button type="button" disabled={!line} onClick={() => save(new Blob([line]), `${runId}.jsonl`)}>
            Download
          </button>
          <button type="button" class="solid" disabled={!line} onClick={copy}>
            Copy the line
          </button>
        </footer>
      </div>
    </dialog>
  );
}
