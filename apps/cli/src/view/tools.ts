import type { RunEvent } from "@purser/core";
import { shortened } from "@purser/core/text";
import type { Screen } from "./screen.js";

const MAX_LIVE_LINES = 5;
const MAX_PROGRESS_LENGTH = 200;
/** A tool can report thousands of times a second, and a pipe keeps every line. */
const PLAIN_GAP_MS = 1_000;

function lineOf({ agent, tool, progress }: Extract<RunEvent, { type: "tool_progress" }>): string {
  const text = JSON.stringify(progress) ?? "";
  const shown = shortened(text, MAX_PROGRESS_LENGTH);
  return `${agent} calls ${tool}: ${shown}`;
}

/** Given a run's events in order, keeps a terminal's lines of tools' progress current. For a pipe it gives a line to print. */
export function progressRelay(screen: Screen): (event: RunEvent) => string | undefined {
  const running = new Map<string, { agent: string; line: string; at: number }>();
  return (event) => {
    const before = running.size;
    if (event.type === "tool_progress") {
      const [line, at] = [lineOf(event), performance.now()];
      const earlier = running.get(event.callId);
      if (!screen.isLive && earlier && at - earlier.at < PLAIN_GAP_MS) return undefined;
      running.set(event.callId, { agent: event.agent, line, at });
      if (!screen.isLive) return line;
    }
    // An interrupted call has no result: it is made again, or a person is asked about it.
    if (event.type === "tool_result" || event.type === "tool_call" || event.type === "approval")
      running.delete(event.callId ?? "");
    if (event.type === "agent_end")
      for (const [callId, { agent }] of running) if (agent === event.agent) running.delete(callId);
    if (event.type === "tool_progress" || running.size !== before)
      screen.showTools([...running.values()].slice(0, MAX_LIVE_LINES).map(({ line }) => line));
    return undefined;
  };
}
