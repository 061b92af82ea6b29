// In the worker: starts a command's helper, and serves it.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { PurserError } from "@purser/core";
import { HELPER_PATH } from "../helper-path.js";
import type { Blobs } from "../workspace/snapshot.js";
import { OWN, outerArguments, SYSTEM_PATH } from "./layout.js";
import type { Finished, FromHelper, Job, Request, ToHelper } from "./protocol.js";
import { isSupported } from "./syscalls.js";
import { couldNotStart, INSTALL_PROGRAMS, unavailable } from "./unavailable.js";

const MAX_COMPLAINT_LENGTH = 2_000;

export interface Launch {
  blobs: Blobs;
  write(bytes: Uint8Array): Promise<void>;
  /** Kills it, and keeps nothing. */
  signal: AbortSignal;
  /** Kills it, and keeps its changes. */
  stopRequest?: AbortSignal;
}

/** Gives the `PATH` that has the sandbox's own programs. */
function checkMachine({ policy }: Job): string {
  if (process.platform !== "linux" || !isSupported(process.arch))
    throw unavailable(
      "The sandbox needs Linux on x64 or arm64. Run this role's worker in a container or a virtual machine.",
    );
  const missing = policy.readPaths.find((path) => !existsSync(path));
  if (missing) throw unavailable(`It has no ${JSON.stringify(missing)}. Make it, or take it out of readPaths.`);
  const folders = [SYSTEM_PATH, process.env.PATH ?? ""].flatMap((path) => path.split(delimiter));
  const folder = folders.find((one) => one.startsWith("/") && existsSync(join(one, "bwrap")));
  if (!folder) throw unavailable(`It has no bwrap. ${INSTALL_PROGRAMS}`);
  return `${SYSTEM_PATH}:${folder}`;
}

/** It settles only once the helper has ended. The kernel then kills all else in its namespace. */
export async function launch(job: Job, { blobs, write, signal, stopRequest }: Launch): Promise<Finished> {
  signal.throwIfAborted();
  const env = { PATH: checkMachine(job), TMPDIR: OWN, HOME: OWN };
  const helper = spawn("bwrap", [...outerArguments(job.policy), process.execPath, HELPER_PATH], {
    env,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    serialization: "advanced",
    // Or a Ctrl-C meant for the worker would kill a command that it is to let finish.
    detached: true,
  });
  let end: { finished: Finished } | { error: unknown } | undefined;
  let complaint = "";
  let hasSpoken = false;
  const send = (message: ToHelper): unknown => helper.connected && helper.send(message, () => {});
  function finish(how: typeof end): void {
    end ??= how;
    // Until it has spoken, it may not yet be bound to die with bwrap. It speaks before it starts the command.
    if (hasSpoken) helper.kill("SIGKILL");
  }
  function serve(request: Request): Promise<unknown> {
    if (request.kind === "output") return write(request.bytes);
    return request.kind === "put" ? blobs.put(request.content) : blobs.get(request.ref);
  }
  helper.stderr?.setEncoding("utf8").on("data", (said) => {
    complaint = (complaint + said).slice(0, MAX_COMPLAINT_LENGTH);
  });
  helper.on("error", (error) => finish({ error: couldNotStart(error.message) }));
  helper.on("message", (message: FromHelper) => {
    hasSpoken = true;
    if (end) return finish(end);
    if (message.kind === "finished") return finish(message);
    if (message.kind === "failed") return finish({ error: new PurserError(message.code, message.message) });
    serve(message).then(
      (value) => send({ kind: "reply", id: message.id, value }),
      (error) => finish({ error }),
    );
  });
  const abort = (): void => finish({ error: signal.reason });
  const stop = (): unknown => send({ kind: "stop" });
  signal.addEventListener("abort", abort);
  stopRequest?.addEventListener("abort", stop);
  send({ kind: "job", job });
  if (stopRequest?.aborted) stop();

  await new Promise((resolve) => helper.once("close", resolve));
  signal.removeEventListener("abort", abort);
  stopRequest?.removeEventListener("abort", stop);
  if (end && "finished" in end) return end.finished;
  if (end) throw end.error;
  if (!hasSpoken) throw couldNotStart(complaint);
  throw new PurserError(
    "sandbox_failed",
    "The command's helper process died. See whether the machine ran out of memory.",
  );
}
