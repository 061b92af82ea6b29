// One command's helper. It is a process of its own since the library has one list of hosts for a process, and it runs in
// namespaces that end with the worker. It has no way to Redis: the worker stores and fetches for it.
import { messageOf, PurserError } from "@purser/core";
import { confine } from "./isolation/confine.js";
import { WORKSPACE } from "./isolation/layout.js";
import type { Finished, FromHelper, Job, Request, ToHelper } from "./isolation/protocol.js";
import { supervise } from "./isolation/supervise.js";
import { couldNotStart } from "./isolation/unavailable.js";
import { capture, restore } from "./workspace/folder.js";
import { type Blobs, Snapshot } from "./workspace/snapshot.js";
import { TOO_LARGE } from "./workspace/tree.js";

const replies = new Map<number, (value: never) => void>();
const stopRequest = new AbortController();
let requests = 0;

const send = (message: FromHelper): unknown => process.send?.(message);

function ask<Value>(request: Request): Promise<Value> {
  return new Promise((resolve) => {
    replies.set(++requests, resolve);
    send({ ...request, id: requests });
  });
}

const blobs: Blobs = { put: (content) => ask({ kind: "put", content }), get: (ref) => ask({ kind: "get", ref }) };

async function perform(job: Job): Promise<Finished> {
  const line = await confine(job).catch((error) => {
    throw error instanceof PurserError ? error : couldNotStart(messageOf(error));
  });
  const snapshot = await Snapshot.open(blobs, job.workspace, job.policy);
  await restore(snapshot, WORKSPACE);
  const ending = await supervise(line, job, (bytes) => ask({ kind: "output", bytes }), stopRequest.signal);
  const unchanged = (why: string): Finished => {
    return { ...ending, workspace: job.workspace, stored: [], notes: [`${why}None of its changes were kept.`] };
  };
  if (ending.stopped === "disk" || ending.stopped === "files") return unchanged("");
  try {
    const { tree, notes } = await capture(snapshot, WORKSPACE, job.policy);
    return { ...ending, ...(await snapshot.save(tree)), notes };
  } catch (error) {
    if ((error as PurserError).code !== TOO_LARGE) throw error;
    return unchanged(`${messageOf(error)} `);
  }
}

// Whatever the worker's mask is, the files of a command have the same modes.
process.umask(0o022);
process.on("disconnect", () => process.exit(1));
process.on("message", (message: ToHelper) => {
  if (message.kind === "stop") return stopRequest.abort();
  if (message.kind === "reply") {
    replies.get(message.id)?.(message.value as never);
    return void replies.delete(message.id);
  }
  perform(message.job).then(
    (finished) => send({ kind: "finished", finished }),
    (error) =>
      send({
        kind: "failed",
        code: error instanceof PurserError ? error.code : "sandbox_failed",
        message: messageOf(error),
      }),
  );
});
