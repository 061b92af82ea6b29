import { setTimeout as sleep } from "node:timers/promises";
import { type Artifact, type StreamResponse, TaskState } from "@a2a-js/sdk";
import type { RunEvent } from "@purser/core";
import { readEvents, readKept, START } from "@purser/store/run/streams";
import { Draft, type Piece } from "./draft.js";
import {
  artifactOf,
  hasEnded,
  liveStatus,
  type Question,
  readTask,
  type Snapshot,
  type Source,
  type TaskName,
} from "./task.js";

/** Small, because many callers may be catching up at once. */
const PAGE_BYTES = 64 * 1024;
/** Before another read of a page that Redis's replicas lacked. */
const RETRY_MS = 250;

/** A queued run can have other events, such as a message or its end. */
const SIGNS_OF_WORK = ["text", "reasoning", "tool_call", "handoff", "waiting"];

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

/** Has `hear` take all that has happened so far, and gives the cursor after it. */
async function catchUp(
  { store }: Source,
  id: string,
  hear: (event: RunEvent) => void,
  signal: AbortSignal,
): Promise<string> {
  for (let after = START; ; ) {
    const page = await readKept(readEvents, store, id, after, PAGE_BYTES);
    if (!page) {
      await sleep(RETRY_MS, undefined, { signal });
      continue;
    }
    page.items.forEach(hear);
    if (page.rest !== "more") return page.cursor;
    after = page.cursor;
  }
}

/**
 * The task as it is now, and then each change up to its end. Changes are made from the run's events, and not from its
 * state when they are sent, so that a slow stream has the same as a quick one.
 */
export async function* streamTask(source: Source, name: TaskName, signal: AbortSignal): AsyncGenerator<StreamResponse> {
  const draft = new Draft();
  const open = new Map<string, Question>();
  function hear(event: RunEvent): Piece | undefined {
    if (event.type === "approval") open.set(event.id, event);
    if (event.type === "decision") open.delete(event.id);
    return draft.hear(event);
  }
  const after = await catchUp(source, name.id, hear, signal);
  const task = await readTask(source, name);
  if (hasEnded(task)) return yield { payload: { $case: "task", value: task } };
  let status = liveStatus(name, task.status, [...open.values()]);
  const artifacts = draft.text === "" ? [] : [artifactOf("output", draft.text)];
  yield { payload: { $case: "task", value: { ...task, status, artifacts } } };

  for await (const event of source.client.run(name.id).events({ after, signal })) {
    if (event.type === "end") break;
    const piece = hear(event);
    const begins = status.state === TaskState.TASK_STATE_SUBMITTED && SIGNS_OF_WORK.includes(event.type);
    if (begins || event.type === "approval" || event.type === "decision") {
      status = liveStatus(name, { ...status, state: TaskState.TASK_STATE_WORKING }, [...open.values()]);
      yield statusUpdate({ ...task, status });
    }
    if (piece) yield artifactUpdate(name, artifactOf("output", piece.text), piece);
  }
  // A stream that merely closed would look finished.
  signal.throwIfAborted();
  // With `durability=off`, a failover can leave the cursor past the `end`.
  yield* ending(await readTask(source, name), draft);
}
