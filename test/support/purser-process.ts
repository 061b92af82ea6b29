import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../../dist/lib/main.js", import.meta.url));

export interface PurserProcess {
  pid: number;
  /** Everything that it has printed. */
  lines: string[];
  /** Its pino lines, parsed. */
  logs: Record<string, unknown>[];
  /** Rejects, with its output, if it exits first. */
  ready: Promise<void>;
  /** Its exit code, or the signal that ended it. */
  exited: Promise<number | string | null>;
  /** Sends the signal and awaits the exit. */
  kill(signal?: NodeJS.Signals): Promise<number | string | null>;
}

/** Runs the built `purser` command. */
export function startPurser(
  args: string[],
  env: Record<string, string>,
  node = process.execPath,
  main = MAIN,
): PurserProcess {
  // A machine's extra certificates can double the time that Node takes to start, and no test's server needs them.
  const child = spawn(node, [main, ...args], { env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env } });
  const lines: string[] = [];
  const logs: PurserProcess["logs"] = [];
  const exited: PurserProcess["exited"] = new Promise((resolve) =>
    child.on("close", (code, signal) => resolve(code ?? signal)),
  );
  const ready = new Promise<void>((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => lines.push(line));
    createInterface(child.stderr).on("line", (line) => {
      lines.push(line);
      if (!line.startsWith("{") || !line.endsWith("}")) return;
      logs.push(JSON.parse(line));
      if (logs.at(-1)?.msg === "ready") resolve();
    });
    void exited.then((how) => reject(new Error(`purser ${args[0]} exited with ${how}:\n${lines.join("\n")}`)));
  });
  // Not every test waits for it.
  ready.catch(() => {});
  return {
    pid: child.pid as number,
    lines,
    logs,
    ready,
    exited,
    kill(signal = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
  };
}
