import { type Amounts, toBalances } from "@purser/core";
import { createLogUpdate } from "log-update";
import { say } from "../terminal.js";
import { count, formatCount, formatSpend } from "../view/format.js";
import type { Outcome } from "./outcome.js";

const BAR_WIDTH = 24;
const REDRAW_MS = 100;
const PLAIN_MS = 5_000;

/** How the lines of the input stand. */
export interface Tally {
  lines: number;
  /** The lines that have a result, by its stop reason. */
  ended: Partial<Record<Outcome["stopReason"], number>>;
  /** How many of those have an earlier run's answer. Absent if none has. */
  reused?: number;
}

export function countEnded({ ended }: Tally): number {
  return Object.values(ended).reduce((sum, count) => sum + count, 0);
}

/** Such as "40 of 100 lines (39 done, 1 failed); 1,200 of 5,000 tokens". */
export function progressLine(tally: Tally, spent: Amounts, limit: Amounts, noun = "line"): string {
  const reasons = Object.entries(tally.ended).flatMap(([reason, lines]) =>
    lines > 0 ? [`${formatCount(lines)} ${reason}`] : [],
  );
  const spend = formatSpend(toBalances({ limit, spent, held: {}, remaining: {} }));
  return `${formatCount(countEnded(tally))} of ${count(tally.lines, noun)}${reasons.length > 0 ? ` (${reasons.join(", ")})` : ""}; ${spend}`;
}

export interface Progress {
  /** A line that stays. */
  say(line: string): void;
  stop(): void;
}

/** A bar on a terminal. Elsewhere, a line every few seconds if anything has changed. */
export function showProgress(tally: Tally, describe: () => string): Progress {
  const { stderr, env } = process;
  const isLive = stderr.isTTY && stderr.columns > 0 && env.TERM !== "dumb";
  const update = isLive ? createLogUpdate(stderr, { showCursor: true }) : undefined;
  let shown = "";

  function draw(): void {
    const line = describe();
    const filled = Math.min(BAR_WIDTH, Math.floor((BAR_WIDTH * countEnded(tally)) / Math.max(1, tally.lines)));
    if (update) update(`${"█".repeat(filled).padEnd(BAR_WIDTH, "░")} ${line}`);
    else if (line !== shown) say(line);
    shown = line;
  }

  draw();
  const timer = setInterval(draw, isLive ? REDRAW_MS : PLAIN_MS);
  return {
    say(line) {
      update?.clear();
      say(line);
    },
    stop() {
      clearInterval(timer);
      update?.clear();
    },
  };
}
