// In the helper: runs a command to its end, or to a limit.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../options.js";
import { READY_FD } from "./confine.js";
import type { Finished, Job } from "./protocol.js";
import { couldNotStart } from "./unavailable.js";
import { exceeded, exceededOnDisk, sandboxedProcesses } from "./usage.js";

const POLL_MS = 50;

type Ending = Pick<Finished, "exitCode" | "stopped">;

/** When it resolves, no process of the command is left to change a file. */
export async function supervise(
  line: string,
  { policy, timeoutMs, keepsInput }: Job,
  write: (bytes: Uint8Array) => Promise<unknown>,
  stopRequest: AbortSignal,
): Promise<Ending> {
  // Node's pipes are sockets, which a command could not open as /dev/stdout.
  const redirections = `> >(exec cat) < ${keepsInput ? "<(exec cat)" : "/dev/null"}`;
  const child = spawn("bash", ["--norc", "-c", `exec ${line} ${redirections}`], {
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  let stopped: Ending["stopped"];
  let isReady = false;
  function stop(why: Ending["stopped"]): void {
    stopped ??= why;
    // A sandbox that is still being built may not yet die with its parent.
    if (stopped && isReady) child.kill("SIGKILL");
  }
  (child.stdio[READY_FD] as Readable).on("data", () => {
    isReady = true;
    stop(stopRequest.aborted ? "request" : undefined);
  });
  stopRequest.addEventListener("abort", () => stop("request"));
  const deadline = setTimeout(stop, timeoutMs, "time");
  const poll = setInterval(() => stop(exceeded(policy)), POLL_MS);
  child.once("exit", () => {
    clearTimeout(deadline);
    clearInterval(poll);
  });

  async function passOutput(): Promise<void> {
    let room = policy.outputMb * MIB;
    for await (const bytes of child.stdout as AsyncIterable<Buffer>) {
      if (bytes.length > room) stop("output");
      if (room > 0) await write(bytes.subarray(0, room));
      room = Math.max(0, room - bytes.length);
    }
  }
  const [[exitCode], complaint] = await Promise.all([once(child, "close"), text(child.stderr), passOutput()]);
  if (!isReady) throw couldNotStart(complaint);
  while (sandboxedProcesses().length > 0) await sleep(2);
  stopped = exceededOnDisk(policy) ?? stopped;
  return stopped ? { exitCode: null, stopped } : { exitCode };
}
