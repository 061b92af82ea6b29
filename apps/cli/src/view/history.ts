// What was done to a run from outside, and what came of it.

import { type Budget, CLIENT, OUTSIDE_EVENTS, type RunEvent } from "@purser/core";
import { shortened } from "@purser/core/text";
import { formatBudget, formatCount } from "./format.js";

const MAX_MESSAGE_LENGTH = 120;
const MAX_LISTED = 100;
const UNITS_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1_000, ms: 1 };

export type HistoryEvent = Extract<RunEvent, { type: (typeof OUTSIDE_EVENTS)[number] }>;

export function isHistory(event: RunEvent): event is HistoryEvent {
  return OUTSIDE_EVENTS.some((type) => type === event.type);
}

/** In the largest unit that gives a whole number, as `--timeout` takes it. */
function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNITS_MS).find(([, size]) => ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}

function formatExtension({ budget = {}, timeoutMs }: { budget?: Budget; timeoutMs?: number }): string {
  return [formatBudget(budget), timeoutMs && formatDuration(timeoutMs)].filter(Boolean).join(" and ");
}

/** As JSON, so that it is one line and cannot pass for Purser's words. */
function quote(message: unknown): string {
  const json = JSON.stringify(message) ?? "nothing";
  return shortened(json, MAX_MESSAGE_LENGTH);
}

export function historyLine(event: HistoryEvent): string {
  switch (event.type) {
    case "message":
      return event.to === CLIENT
        ? `${event.agent} replies: ${quote(event.message)}`
        : `Message ${event.id} to ${event.to}: ${quote(event.message)}`;
    case "message_used":
      return `${event.agent} reads message ${event.id}`;
    case "message_too_late":
      return `Message ${event.id} came too late for ${event.agent}`;
    case "reply_stopped":
      return `${event.agent}'s reply was stopped`;
    case "waiting":
      return `${event.agent} waits for the event ${JSON.stringify(event.name)}`;
    case "emit":
      return `The event ${JSON.stringify(event.name)} came`;
    case "extended":
      return `The run was extended by ${formatExtension(event.by)}`;
    case "parked":
      return `${event.agent} was parked`;
  }
}

export function historyLines(events: HistoryEvent[]): string[] {
  const earlier = events.length - MAX_LISTED;
  const lines = events.slice(-MAX_LISTED).map(historyLine);
  return earlier > 0 ? [`… after ${formatCount(earlier)} more, which --json lists`, ...lines] : lines;
}
