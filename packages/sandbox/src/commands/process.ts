import { type Artifacts, type ToolCallInfo, Wakeup } from "@purser/core";
import type { Job } from "../isolation/protocol.js";
import { excerptOf, lengthOf, Output, readSegments, type Segment } from "./output.js";
import { PROMPT_BYTES, promptIn } from "./prompts.js";
import type { Ran } from "./results.js";
import { runJob } from "./run.js";

const LEAST_FLUSH_MS = 1_000;
/** Output is stored less often as a command ages, so one that prints a line a second for an hour makes few artifacts. */
const FLUSHES_PER_AGE = 30;
const LOST =
  "It was lost: its worker died or stopped, or the kill switch was used. None of its changes were kept, and the end of its output may be missing. It was not run again, and whatever it did over the network stands.";

export interface Prompt {
  line: string;
  /** The length of the output that ends in it. */
  offset: number;
}

/** What there is of a command whose call was interrupted, from the segments that the call had reported. */
export async function lostCommand(id: string, reported: Segment[], artifacts: Artifacts): Promise<Ran> {
  const segments: Segment[] = [];
  for (const segment of reported) if (segment.offset === lengthOf(segments)) segments.push(segment);
  const output = await excerptOf(id, lengthOf(segments), (start, end) => readSegments(artifacts, segments, start, end));
  return { exitCode: null, output, stopped: "lost", note: LOST, segments };
}

/** The part of a background command that is on this worker, and in no journal. Only steps and calls may look at it. */
export class BackgroundProcess {
  /** Set while it runs here. */
  output: Output | undefined;
  private readonly stopRequest = new AbortController();
  private readonly wakeup = new Wakeup();
  private prompt: Prompt | undefined;
  private isOver = false;

  stop(): void {
    this.stopRequest.abort();
  }

  end(): void {
    this.isOver = true;
    this.wakeup.notify();
  }

  /** Null if it ends first. */
  async nextPrompt(signal: AbortSignal): Promise<Prompt | null> {
    signal.addEventListener("abort", this.wakeup.notify);
    while (!this.isOver && !this.prompt) {
      signal.throwIfAborted();
      await this.wakeup.wait();
    }
    const { prompt = null } = this;
    this.prompt = undefined;
    return this.isOver ? null : prompt;
  }

  async run(id: string, job: Job, info: ToolCallInfo): Promise<Ran> {
    const output = new Output(info.artifacts, info.progress);
    this.output = output;
    const startedAt = Date.now();
    let [seen, seenAt, flushedAt, judged] = [0, startedAt, startedAt, 0];
    const look = async (now: number): Promise<void> => {
      if (output.length > seen) [seen, seenAt] = [output.length, now];
      if (now - flushedAt >= Math.max(LEAST_FLUSH_MS, (now - startedAt) / FLUSHES_PER_AGE)) {
        flushedAt = now;
        await output.flush();
      }
      if (judged === seen || now - seenAt < job.policy.promptMs) return;
      judged = seen;
      const line = promptIn(String(await output.read(Math.max(0, judged - PROMPT_BYTES), judged)));
      if (line === undefined) return;
      this.prompt = { line, offset: judged };
      this.wakeup.notify();
    };
    // What could not be stored is still held, and is tried again.
    const timer = setInterval(
      () => look(Date.now()).catch(() => {}),
      Math.min(job.policy.promptMs, LEAST_FLUSH_MS) / 4,
    );
    try {
      return await runJob(id, job, output, info, this.stopRequest.signal);
    } finally {
      clearInterval(timer);
      this.end();
    }
  }
}
