import { isDeepStrictEqual } from "node:util";
import { type Artifact, type StreamResponse, TaskState } from "@a2a-js/sdk";
import { readEvents, START } from "@purser/store/run/streams";
import { Draft } from "./draft.js";
import { artifactOf, hasEnded, readTask, type Snapshot, type Source, type TaskName } from "./task.js";

/** Small, because many callers may be catching up at once. */
const PAGE_BYTES = 64 * 1024;

function statusUpdate({ id, contextId, status, metadata }: Snapshot): StreamResponse {
  return { payload: { $case: "statusUpdate", value: { taskId: id, contextId, status, metadata } } };
}

function artifactUpdate(
  { id, contextId }: TaskName,
  artifact: Artifact,
  { append = false, lastChunk = false },
): StreamResponse {
  const value = { taskId: id, contextId, artifact, append, lastChunk, metadata: undefined };
  return { payload: { $case: "artifactUpdate", value } };
}

/** Leaves a caller who has applied every update with what `GetTask` gives. */
function* ending(task: Snapshot, { text }: Draft): Generator<StreamResponse> {
  const output = task.artifacts.find(({ artifactId }) => artifactId === "output");
  if (text !== "" && (!output || output.parts[0]?.content?.value === text)) {
    // The draft was the answer, and need not be sent twice; or there is no answer, and it is taken back.
    yield artifactUpdate(task, artifactOf("output", ""), { append: Boolean(output), lastChunk: true });
  } else if (output) {
    yield artifactUpdate(task, output, { lastChunk: true });
  }
  for (const other of task.artifacts) if (other !== output) yield artifactUpdate(task, other, { lastChunk: true });
  yield statusUpdate(task);
}

/** Has `draft` hear all that has been said so far, and gives the cursor after it. */
async function catchUp({ store }: Source, id: string, draft: Draft): Promise<string> {
  for (let after = START; ; ) {
    const { items, cursor, rest } = await readEvents(store, id, after, PAGE_BYTES);
    for (const event of items) draft.hear(event);
    if (rest !== "more") return cursor;
    after = cursor;
  }
}

/** The task as it is now, and then each change up to its end. */
export async function* streamTask(source: Source, name: TaskName, signal: AbortSignal): AsyncGenerator<StreamResponse> {
  const draft = new Draft();
  const after = await catchUp(source, name.id, draft);
  let task = await readTask(source, name);
  if (!hasEnded(task) && draft.text !== "") task.artifacts.push(artifactOf("output", draft.text));
  yield { payload: { $case: "task", value: task } };
  if (hasEnded(task)) return;

  for await (const event of source.client.run(name.id).events({ after, signal })) {
    if (event.type === "end") return yield* ending(await readTask(source, name), draft);
    if (["approval", "decision"].includes(event.type) || task.status.state === TaskState.TASK_STATE_SUBMITTED) {
      const now = await readTask(source, name);
      // An ending is told last, after the text that came before it.
      if (!hasEnded(now) && !isDeepStrictEqual(now.status, task.status)) yield statusUpdate(now);
      task = now;
    }
    const piece = draft.hear(event);
    if (piece) yield artifactUpdate(name, artifactOf("output", piece.text), piece);
  }
  // A stream that merely closed would look finished.
  signal.throwIfAborted();
}
