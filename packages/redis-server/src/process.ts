import { spawn } from "node:child_process";
import { Socket } from "node:net";
import { PurserError } from "@purser/core/errors";

export interface RunningRedis {
  url: string;
  /** Resolves once the server has gone. Safe to call again. */
  stop(): Promise<void>;
}

export interface ServerProcess {
  /** Resolves when the server has gone, for whatever reason. */
  exited: Promise<void>;
  stop(): Promise<void>;
}

// Redis 7.0 words this differently for a socket and for a port.
const READY = /ready to accept connections/i;
const OUTPUT_KEPT_CHARS = 2_000;

// The kernel closes our end of the shell's input however we die, so this works after a SIGKILL too.
const TETHER = `
signal=$1 scratch=$2
shift 2
exec 3<&0
"$@" 3<&- &
server=$!
{ read -r _ <&3; kill -s "$signal" "$server"; } >/dev/null 2>&1 &
watcher=$!
wait "$server" 2>/dev/null
kill "$watcher" 2>/dev/null
[ -z "$scratch" ] || command -p rm -rf "$scratch"
`;

/** Wraps `command` so that it gets `signal` when standard input ends. The folder `scratch` is removed after it. */
export function tethered(command: string[], signal: "TERM" | "KILL", scratch = ""): string[] {
  return ["/bin/sh", "-c", TETHER, "purser-redis", signal, scratch, ...command];
}

function failedToStart(output: string): PurserError {
  const lastLines = output.trim().split(/\s*\n\s*/);
  return new PurserError(
    "redis_start_failed",
    `Redis stopped before it was ready. Correct what it reports and try again: ${lastLines.slice(-4).join(" | ")}`,
  );
}

/** Runs a tethered server and resolves once it accepts connections. It does not keep this process alive. */
export async function launch([program = "", ...args]: string[], env = {}): Promise<ServerProcess> {
  // In a process group of its own, Ctrl-C cannot take the server away while we still have things to write.
  const child = spawn(program, args, { detached: true, env: { ...process.env, ...env } });
  const exited = new Promise<void>((resolve) => child.once("close", () => resolve()));
  const handles = [child, ...child.stdio.filter((pipe) => pipe instanceof Socket)];

  await new Promise<void>((resolve, reject) => {
    let output = "";
    // Reading goes on after start-up, since a full pipe would block the server.
    const read = (text: string): void => {
      if (READY.test(output + text)) resolve();
      output = (output + text).slice(-OUTPUT_KEPT_CHARS);
    };
    child.stdout.setEncoding("utf8").on("data", read);
    child.stderr.setEncoding("utf8").on("data", read);
    child.once("error", (error) => reject(failedToStart(error.message)));
    child.once("close", () => reject(failedToStart(output)));
  });

  for (const handle of handles) handle.unref();
  return {
    exited,
    stop() {
      for (const handle of handles) handle.ref();
      child.stdin.destroy();
      return exited;
    },
  };
}
