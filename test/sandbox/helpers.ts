import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { type Context, defineAgent } from "purser";
import { type CommandResult, type Sandbox, type SandboxOptions, sandbox } from "purser/sandbox";
import { beforeEach } from "vitest";
import type { Rig } from "../support/rig.js";
import { outputOf } from "../support/team.js";

const PROGRAMS = ["bwrap", "socat", "rg", "python3"];
const isInstalled = (name: string) => ["/usr/bin", "/usr/local/bin"].some((folder) => existsSync(`${folder}/${name}`));

/** In CI nothing is skipped, so a program that is missing fails the tests. */
export function needsSandbox(): void {
  if (process.env.CI) return;
  beforeEach(({ skip }) => skip(!PROGRAMS.every(isInstalled), `The sandbox's tests need ${PROGRAMS.join(", ")}.`));
}

export const FLEET = new URL("./fleet.ts", import.meta.url);

type Script = (sh: (command: string) => Promise<CommandResult>, ctx: Context, shell: Sandbox) => unknown;

export function scripted(role: string, options: SandboxOptions, script: Script, more = {}) {
  const shell = sandbox({ timeoutMs: 30_000, backgroundTimeoutMs: 50_000, ...options });
  const run = (ctx: Context) => script((command) => ctx.call(shell.runCommand, { command }), ctx, shell);
  return defineAgent({ role, tools: shell.tools, run, ...more });
}

/** Runs a script as an agent, on a worker that replays it at every suspension. */
export async function play(rig: Rig, options: SandboxOptions, script: Script, start = {}): Promise<never> {
  await rig.localWorker([scripted("agent", options, script)]);
  return (await outputOf(rig.client.start("agent", null, start))) as never;
}

/** A command that sleeps for a while under a name of its own, and a way to count the processes that have that name. */
export function sleeper() {
  const name = `sleeper-${randomBytes(6).toString("hex")}`;
  const isNamed = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith(name);
    } catch {
      return false;
    }
  };
  const pids = () => readdirSync("/proc").filter(isNamed).map(Number);
  return { command: `(exec -a ${name} sleep 45)`, count: () => pids().length, pids };
}

export const failureOf = (call: Promise<unknown>) => call.catch(({ code, message }) => `${code}: ${message}`);
