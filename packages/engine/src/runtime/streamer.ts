import type { Amounts } from "@purser/core";
import type { Progress } from "@purser/store/agent/turns";
import type { Reporter } from "./step.js";

/** A reply that is done sooner is not streamed at all. */
const BATCH_MS = 50;
/** A tool may report progress faster than Redis can take it. Only this many of a batch's events are kept, the newest. */
const MAX_EVENTS = 200;

/** Batches what one try has to say. Each batch goes after the last has been stored, so a slow Redis gets fewer, larger ones. */
export class Streamer implements Reporter {
  private text = "";
  private thought = "";
  private events: string[] = [];
  private cost: Amounts | undefined;
  private offset = 0;
  private batches = 0;
  private timer: NodeJS.Timeout | undefined;
  private isOver = false;

  /** `callId` goes on the events that bring none. */
  constructor(
    private readonly callId: string,
    private readonly publish: (progress: Progress) => Promise<unknown>,
  ) {}

  say(text: string): void {
    this.text += text;
    this.schedule();
  }

  think(text: string): void {
    this.thought += text;
    this.schedule();
  }

  emit(event: { type: string }): void {
    if (this.isOver) return;
    if (this.events.push(JSON.stringify({ callId: this.callId, ...event })) > MAX_EVENTS) this.events.shift();
    this.schedule();
  }

  spend(cost: Amounts): void {
    this.cost = cost;
    this.schedule();
  }

  private get hasEvents(): boolean {
    return this.thought !== "" || this.events.length > 0;
  }

  private schedule(): void {
    if (this.isOver || !(this.text !== "" || this.hasEvents || this.cost)) return;
    this.timer ??= setTimeout(async () => {
      await this.flush();
      this.timer = undefined;
      this.schedule();
    }, BATCH_MS);
  }

  private flush(): Promise<unknown> {
    const { text, thought, offset, cost, callId } = this;
    const events = [...(thought ? [JSON.stringify({ type: "reasoning", callId, text: thought })] : []), ...this.events];
    [this.text, this.thought, this.events, this.cost] = ["", "", [], undefined];
    this.offset += text.length;
    const piece = text ? { text: JSON.stringify(text), offset, length: text.length } : {};
    // Text that is lost here still reaches readers, with the whole of it at the end.
    return this.publish({
      number: ++this.batches,
      events: events.length > 0 ? events : undefined,
      cost,
      ...piece,
    }).catch(() => {});
  }

  /** Sends the last events. They go ahead of the try's report, which brings the rest of its text and its cost. */
  stop(): void {
    this.isOver = true;
    clearTimeout(this.timer);
    this.text = "";
    if (this.hasEvents) void this.flush();
  }
}
