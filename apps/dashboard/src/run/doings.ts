// What one agent's calls are doing and have said, built up from the `activity` of a run's `progress` route. No I/O.

import type { Activity } from "@purser/api/replies";
import { endOf } from "@purser/core/text";

const REASONING_LENGTH = 2_000;

export class Doings {
  /** The last word of each tool call that has no result yet, by its id. */
  readonly running = new Map<string, Activity>();
  sources: Activity[] = [];
  /** The end of that of its latest call that had any. */
  reasoning: { callId: string; text: string; isCut: boolean } | undefined;

  take(activity: Activity): void {
    const { type, callId, text = "" } = activity;
    const earlier = this.reasoning?.callId === callId ? this.reasoning : undefined;
    if (type === "tool_call" || type === "tool_progress") this.running.set(callId, activity);
    if (type === "tool_result") this.running.delete(callId);
    if (type === "source") this.sources.push(activity);
    if (type === "reasoning") {
      const whole = (earlier?.text ?? "") + text;
      const isCut = earlier?.isCut || whole.length > REASONING_LENGTH;
      this.reasoning = { callId, text: endOf(whole, REASONING_LENGTH), isCut };
    }
    if (type !== "text_reset") return;
    this.sources = this.sources.filter((source) => source.callId !== callId);
    if (earlier) this.reasoning = undefined;
  }
}
