import type { RunStatus } from "@purser/core";
import { endOf } from "@purser/core/text";
import { createLogUpdate } from "log-update";
import { printable, say } from "../terminal.js";
import { type Display, type Piece, retractionLine, speakerOf } from "./display.js";
import { headline, speechLines } from "./format.js";
import { clip, treeLines } from "./tree.js";

/** The end of what is being said: no more than could fill the screen, so that a frame's cost has a bound. */
function draftLines(drafts: Piece[], { rows, columns }: NodeJS.WriteStream): string[] {
  const latest = drafts.slice(-rows);
  const room = Math.ceil((rows * columns) / latest.length);
  return latest
    .flatMap((draft) => speechLines(speakerOf(draft), endOf(draft.text, room)))
    .slice(-rows)
    .map((line) => printable(line.replaceAll("\t", "  ")));
}

/** For a terminal. Text that is still arriving is redrawn above the tree, so it can be taken back. */
export function liveDisplay(stream: NodeJS.WriteStream): Display {
  // A hidden cursor would stay hidden after a SIGKILL.
  const update = createLogUpdate(stream, { showCursor: true });
  const drafts = new Map<string, Piece>();
  const kept = new Set<string>();
  let tools: string[] = [];
  let tree: string[] = [];
  let redraw: NodeJS.Immediate | undefined;

  function draw(): void {
    cancelRedraw();
    const lines = [...draftLines([...drafts.values()], stream), ...tools, ...tree];
    if (lines.length > 0) update(lines.join("\n"));
    else update.clear();
  }

  /** Once for a whole burst of lines or pieces. */
  function drawSoon(): void {
    redraw ??= setImmediate(draw);
  }

  function cancelRedraw(): void {
    clearImmediate(redraw);
    redraw = undefined;
  }

  function show(status: RunStatus): void {
    const lines = [headline(status), ...treeLines(status.agents, Math.max(2, stream.rows - 3))];
    tree = lines.map((line) => clip(line, stream.columns - 1));
    draw();
  }

  function sayLine(line: string): void {
    update.clear();
    say(line);
    drawSoon();
  }

  return {
    show,
    say: sayLine,
    speak(piece) {
      const earlier = drafts.get(piece.callId);
      // Reasoning gives way to the reply, and never takes its place.
      if (earlier && piece.isReasoning && !earlier.isReasoning) return;
      const before = earlier?.isReasoning === piece.isReasoning ? (earlier?.text ?? "") : "";
      drafts.set(piece.callId, { ...piece, text: before + piece.text });
      drawSoon();
    },
    showTools(lines) {
      tools = lines.map((line) => clip(printable(line.replaceAll("\t", "  ")), stream.columns - 1));
      drawSoon();
    },
    retract({ agent, callId }) {
      drafts.delete(callId);
      if (kept.delete(callId)) sayLine(retractionLine(agent));
      drawSoon();
    },
    settle({ keep }) {
      for (const { agent, callId, text, isReasoning } of keep ? drafts.values() : []) {
        if (isReasoning) continue;
        kept.add(callId);
        for (const line of speechLines(agent, text)) sayLine(line);
      }
      drafts.clear();
      drawSoon();
    },
    erase() {
      cancelRedraw();
      tree = [];
      update.clear();
    },
    finish(status) {
      tools = [];
      if (status) show(status);
      else draw();
      // In a chat the next run has calls with the same ids.
      drafts.clear();
      kept.clear();
      tree = [];
      update.done();
    },
  };
}
