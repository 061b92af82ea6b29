import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { orAfter, patienceMs, type StopRequests, whenAborted } from "@purser/service";
import { watchPulse } from "./pulse.js";

/** Seen from the bundle, whose files are all in one folder. */
const MAIN = fileURLToPath(new URL("./main.js", import.meta.url));
/** For its last lines. A daemon that it started could hold the pipes open for ever. */
const LAST_LINES_MS = 1_000;
/** How long a process that was told to give up may take, before it is killed. */
const KILL_AFTER_MS = 3_000;
const HAS_GROUPS = process.platform !== "win32";
/** Windows has no SIGSTOP, and needs no pulse. */
const PULSE_FD = HAS_GROUPS ? 4 : undefined;

interface ChildOptions {
  env: NodeJS.ProcessEnv;
  /** Once ready, it is killed if it is stopped for longer than this. */
  leaseMs(): number;
  onLine(line: string): void;
  onMessage?(message: unknown): void;
}

export interface Child {
  /** False if it ended first. */
  ready: Promise<boolean>;
  /** How it ended, in words. */
  ended: Promise<string>;
  signal(name: NodeJS.Signals): void;
  send(message: object): void;
}

/**
 * Kills a process group once released, or when this process dies: the kernel closes the shell's input even after a
 * SIGKILL. The child cannot be left to notice that itself, as a handler may be blocking its event loop.
 */
function tether(group: number): () => Promise<unknown> {
  const shell = spawn("/bin/sh", ["-c", 'read -r _; kill -s KILL -- "-$1"', "purser-tether", String(group)], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const gone = new Promise((resolve) => shell.once("exit", resolve).once("error", resolve));
  return () => {
    shell.stdin.destroy();
    return gone;
  };
}

/** Runs a `purser` command in a process that cannot outlive this one, and neither can what its tools start. */
export function startChild(args: string[], { env, leaseMs, onLine, onMessage }: ChildOptions): Child {
  // In a group of its own it misses the terminal's Ctrl-C, which with ours would count as a second signal.
  const child = spawn(process.execPath, [MAIN, ...args], {
    env: { ...env, PURSER_PULSE_FD: PULSE_FD?.toString() },
    detached: HAS_GROUPS,
    stdio: ["ignore", "pipe", "pipe", "ipc", PULSE_FD ? "pipe" : "ignore"],
  });
  const release = HAS_GROUPS && child.pid ? tether(child.pid) : undefined;
  for (const input of [child.stdout, child.stderr]) if (input) createInterface({ input }).on("line", onLine);

  let whyKilled: string | undefined;
  const killAsFrozen = (): void => {
    whyKilled = `killed, as it was frozen for over ${patienceMs(leaseMs())} ms`;
    child.kill("SIGKILL");
  };
  const closed = new Promise((resolve) => child.once("close", resolve));
  const ended = new Promise<string>((resolve) => {
    child.once("exit", (code, signal) => resolve(whyKilled ?? signal ?? `exit code ${code}`));
    child.on("error", ({ message }) => resolve(message));
  }).then(async (how) => {
    await release?.();
    await Promise.race([closed, sleep(LAST_LINES_MS)]);
    return how;
  });
  const ready = new Promise<boolean>((resolve) => {
    child.on("message", (message) => message === "ready" && resolve(true));
    void ended.then(() => resolve(false));
  });
  const pulse = PULSE_FD && (child.stdio?.[PULSE_FD] as Duplex | undefined);
  if (pulse) void ready.then((isReady) => isReady && watchPulse(pulse, leaseMs(), killAsFrozen));
  if (onMessage) child.on("message", onMessage);
  // That a message came too late is told by `ended`.
  return {
    ready,
    ended,
    signal: (name) => void child.kill(name),
    send: (message) => void child.send(message, () => {}),
  };
}

export interface StopOptions {
  graceMs: number;
  /** Whether a second signal kills the processes outright. Otherwise they get a moment to hand back their turns. */
  killsInHurry?: boolean;
  signals: StopRequests;
}

/** Asks them to stop, tells them to give up at the end of the grace, and then kills them. */
export async function stopChildren(children: Child[], { signals, graceMs, killsInHurry }: StopOptions): Promise<void> {
  const gone = Promise.all(children.map(({ ended }) => ended));
  const send = (name: NodeJS.Signals): void => {
    for (const child of children) child.signal(name);
  };
  send("SIGTERM");
  await Promise.race([gone, whenAborted(orAfter(signals.hurry, graceMs))]);
  send("SIGTERM");
  await Promise.race([gone, killsInHurry ? whenAborted(orAfter(signals.hurry, KILL_AFTER_MS)) : sleep(KILL_AFTER_MS)]);
  send("SIGKILL");
  await gone;
}
