import type { ListTasksRequest, ListTasksResponse, Task } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { labelSchema, type PurserError } from "@purser/core";
import { findRuns } from "@purser/store/find/find";
import { readContext } from "@purser/store/run/runs";
import { runContextSchema, threadOf } from "./message.js";
import { readTask, type Source, stateOf, type TaskName, updatedAt } from "./task.js";

/** Redis has no index of tasks, so each list reads runs. This bounds what one request costs it. */
const MOST_RUNS = 2_000;
const DEFAULT_PAGE_SIZE = 50;
const PAGE_CHARACTERS = 4 * 1024 * 1024;

interface Lister extends Source {
  role: string;
  tenant?: string;
  signal: AbortSignal;
}

/** A place in the list, which stays good if its task is deleted. */
interface Place {
  at: number;
  id: string;
}

function newestFirst(one: Place, other: Place): number {
  return other.at - one.at || Number(other.id > one.id) - Number(other.id < one.id);
}

const tokenOf = ({ at, id }: Place): string => Buffer.from(`${at} ${id}`).toString("base64url");

function placeOf(token: string): Place {
  const [, at, id] = /^(\d{1,15}) (\w+)$/.exec(Buffer.from(token, "base64url").toString()) ?? [];
  if (id) return { at: Number(at), id };
  throw new RequestMalformedError("The pageToken is not one. Give the nextPageToken of the page before.");
}

async function findTasks(lister: Lister, request: ListTasksRequest): Promise<(Place & TaskName)[]> {
  const { store, role, tenant, signal } = lister;
  const prefix = threadOf(role, "");
  const since = request.statusTimestampAfter ? Date.parse(request.statusTimestampAfter) : 0;
  const found: (Place & TaskName)[] = [];
  const thread = request.contextId ? labelSchema.safeParse(threadOf(role, request.contextId)).data : undefined;
  let read = 0;
  for await (const run of findRuns(store, { tenant, role, thread })) {
    signal.throwIfAborted();
    if (++read > MOST_RUNS) break;
    if (!run.thread?.startsWith(prefix)) continue;
    const task = { id: run.runId, contextId: run.thread.slice(prefix.length), at: updatedAt(run) };
    const isWanted = (request.contextId || task.contextId) === task.contextId && task.at >= since;
    if (isWanted && (request.status || stateOf(run)) === stateOf(run)) found.push(task);
  }
  return found.sort(newestFirst);
}

/** Nothing for a run that has just been deleted, or that a client started on a task's thread. */
async function readIfTask(source: Source, { id, contextId }: TaskName): Promise<Task | undefined> {
  if (!runContextSchema.safeParse(await readContext(source.store, id)).success) return undefined;
  return readTask(source, { id, contextId }).catch((error: PurserError) => {
    if (error.code !== "unknown_run") throw error;
    return undefined;
  });
}

export async function listTasks(lister: Lister, request: ListTasksRequest): Promise<ListTasksResponse> {
  const { pageSize = DEFAULT_PAGE_SIZE, pageToken, includeArtifacts } = request;
  const after = pageToken && placeOf(pageToken);
  const all = await findTasks(lister, request);
  const rest = after ? all.filter((place) => newestFirst(after, place) < 0) : all;
  const tasks: Task[] = [];
  let [characters, nextPageToken] = [0, ""];
  for (const [index, place] of rest.entries()) {
    const task = await readIfTask(lister, place);
    if (task) tasks.push(includeArtifacts ? task : { ...task, artifacts: [] });
    if (task) characters += JSON.stringify(tasks.at(-1)).length;
    if (tasks.length < pageSize && characters < PAGE_CHARACTERS) continue;
    if (index < rest.length - 1) nextPageToken = tokenOf(place);
    break;
  }
  return { tasks, nextPageToken, pageSize, totalSize: all.length };
}
