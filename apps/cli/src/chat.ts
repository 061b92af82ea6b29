import { randomUUID } from "node:crypto";
import type { RunResult } from "@purser/core";
import { inspectFleet } from "@purser/worker";
import { readLine } from "./ask/keyboard.js";
import type { JsonFlags, LimitFlags, RedisFlags } from "./flags.js";
import { startOptionsOf } from "./input.js";
import { hasTerminal, openSession, type Session } from "./session.js";
import { print, printJson, say } from "./terminal.js";
import { failureLines, marginOf, speechLines } from "./view/format.js";

const USER = "you";
const SCRIPT_APPROVES = { approved: true, by: "the demo's script" };

export interface Chat {
  /** Of the fleet's module. */
  path: string;
  role: string;
  tenant: string;
  /** What the user says when nobody is there to type. */
  script: string[];
}

async function* typed({ screen, signals }: Session, [example]: string[]): AsyncGenerator<string> {
  screen.say(`Type a message, such as "${example}" Ctrl-D ends the chat.`);
  for (;;) {
    const release = screen.hold();
    say("");
    const line = await readLine(marginOf(USER), signals.stop).finally(release);
    if (line === undefined) return;
    if (line.trim() !== "") yield line;
  }
}

/** A conversation in a new thread, with a run for each message. Exits 0 if every run is done. */
export async function chat(given: Chat, options: RedisFlags & LimitFlags & JsonFlags): Promise<void> {
  const { path, role, tenant, script } = given;
  const startOptions = { ...startOptionsOf(options), tenant, thread: randomUUID() };
  const isTyped = hasTerminal() && !options.json;
  const decider = isTyped ? "terminal" : SCRIPT_APPROVES;
  const session = await openSession(
    { fleet: await inspectFleet(path), path, roles: [role], decider, isChat: true },
    options,
  );
  if (!session) return;

  const show = options.json ? async (lines: string[]) => lines.forEach(say) : print;
  const results: RunResult[] = [];
  for await (const message of isTyped ? typed(session, script) : script) {
    if (!isTyped) await show(["", ...speechLines(USER, message)]);
    const result = await session.run(role, message, startOptions);
    if (!result) return;
    results.push(result);
    for (const line of failureLines(result)) say(line);
    // A terminal has kept the text of a reply that was stopped.
    await show(speechLines(result.lastAgent, result.output ?? (session.screen.isLive ? undefined : result.partial)));
    if (session.signals.stop.aborted || (!isTyped && result.stopReason !== "done")) break;
  }
  await session.stop();
  if (results.every(({ stopReason }) => stopReason === "done")) process.exitCode = 0;
  if (options.json) await printJson(results);
}
